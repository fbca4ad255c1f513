"""Certificates for tests, from an authority that lives as long as the test."""

import ipaddress
import ssl
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import NameOID

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
DAY = timedelta(days=1)


@dataclass
class Certificate:
    certificate: x509.Certificate
    key: Key
    issuer: "Certificate | None"

    @property
    def der(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.DER)

    @property
    def pem(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.PEM)

    @property
    def chain_pem(self) -> bytes:
        """With its issuers, but for the root."""
        return self.pem + (
            self.issuer.chain_pem if self.issuer and self.issuer.issuer else b""
        )

    def key_pem(self, passphrase: bytes = b"", traditional: bool = False) -> bytes:
        formats = serialization.PrivateFormat
        return self.key.private_bytes(
            serialization.Encoding.PEM,
            formats.TraditionalOpenSSL if traditional else formats.PKCS8,
            serialization.BestAvailableEncryption(passphrase)
            if passphrase
            else serialization.NoEncryption(),
        )

    def save(self, directory: Path, name: str = "site") -> tuple[Path, Path]:
        """Writes NAME.crt and NAME.key, the second for its owner alone."""
        directory.mkdir(parents=True, exist_ok=True)
        cert, key = directory / f"{name}.crt", directory / f"{name}.key"
        cert.write_bytes(self.chain_pem)
        key.touch(0o600)
        key.write_bytes(self.key_pem())
        return cert, key

    def flags(self, directory: Path) -> list[str]:
        """Saves it, and gives the flags that serve it on a free port."""
        cert, key = self.save(directory)
        return ["--https-port=0", f"--cert={cert}", f"--key={key}"]

    def client_context(self) -> ssl.SSLContext:
        """Trusts this certificate's root, and no other."""
        if self.issuer:
            return self.issuer.client_context()
        context = ssl.create_default_context(cadata=self.pem.decode())
        # Python 3.13 would demand key identifiers, which these certificates lack.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context


def _alternative_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def make_certificate(
    *names: str,
    issuer: Certificate | None = None,
    authority: bool = False,
    rsa_bits: int = 0,
    begins_in: timedelta = -DAY,
    ends_in: timedelta = 90 * DAY,
) -> Certificate:
    """By default self-signed, on P-256, and for localhost and 127.0.0.1."""
    names = names or ("localhost", "127.0.0.1")
    key: Key = (
        rsa.generate_private_key(65537, rsa_bits)
        if rsa_bits
        else ec.generate_private_key(ec.SECP256R1())
    )
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, names[0])])
    now = datetime.now(timezone.utc)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now + begins_in)
        .not_valid_after(now + ends_in)
        .add_extension(
            x509.BasicConstraints(ca=authority, path_length=None), critical=True
        )
    )
    if not authority:
        alternatives = x509.SubjectAlternativeName(
            [_alternative_name(name) for name in names]
        )
        builder = builder.add_extension(alternatives, critical=False)
    return Certificate(
        builder.sign(issuer.key if issuer else key, hashes.SHA256()), key, issuer
    )


def make_authority(
    name: str = "Test root", issuer: Certificate | None = None
) -> Certificate:
    return make_certificate(name, issuer=issuer, authority=True)
