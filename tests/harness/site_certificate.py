"""The certificate that both servers show, unless a test brings its own."""

import functools
import subprocess
from pathlib import Path


@functools.cache
def _key_and_certificate() -> tuple[str, str]:
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 90"
        " -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1"
        " -addext extendedKeyUsage=serverAuth -keyout -"
    )
    made = subprocess.run(command.split(), capture_output=True, text=True, check=True)
    key, opening, rest = made.stdout.partition("-----BEGIN CERTIFICATE-----")
    return key, opening + rest


def write_site_certificate(certificate: Path, key: Path) -> None:
    key.touch(0o600)
    for path, text in zip((key, certificate), _key_and_certificate()):
        path.write_text(text)
