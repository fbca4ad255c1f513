"""Let's Encrypt's test authority, with a mock for DNS. Nothing leaves loopback."""

import contextlib
import http.client
import json
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.harness import wait_until
from tests.harness.certificates import make_authority, make_certificate
from tests.harness.client import HOST
from tests.harness.daemon import Daemon
from tests.harness.ports import accepts, reserved_port
from tests.harness.programs import direct_environment, installed, run

_ROOT = make_authority()
API_CERTIFICATE = make_certificate(issuer=_ROOT)


@dataclass
class Pebble:
    """It looks for the answers to challenges on `http_port` and `tls_port`."""

    api_port: int
    http_port: int
    tls_port: int
    api_roots: Path
    log: Path
    issued_context: ssl.SSLContext  # Trusts what it issues, and nothing else.

    @property
    def directory(self) -> str:
        return f"https://{HOST}:{self.api_port}/dir"


def connect_to_api(port: int) -> http.client.HTTPSConnection:
    return http.client.HTTPSConnection(HOST, port, context=_ROOT.client_context())


def _dns_mock(home: Path, port: int, management_port: int) -> Daemon:
    """Every name has the address 127.0.0.1."""
    program = installed("pebble-challtestsrv")
    # The flags differ between releases, and each other service would take a fixed port.
    usage = run(program, "-h", check=False).stderr.decode()
    unwanted = ("http01", "https01", "tlsalpn01", "doh", "defaultIPv6")
    values = {
        **dict.fromkeys(unwanted, ""),
        **dict.fromkeys(("dns01", "dnsserver"), f"{HOST}:{port}"),
        "management": f"{HOST}:{management_port}",
    }
    flags = [
        f"-{name}={value}" for name, value in values.items() if f"-{name} " in usage
    ]
    return Daemon([program, *flags], home / "dns.log", "management server")


@contextlib.contextmanager
def running_pebble(home: Path, lifetime_seconds: int = 86400 * 90) -> Iterator[Pebble]:
    """It rejects a third of all good nonces, and waits before it validates."""
    with contextlib.ExitStack() as stack:
        api, management, plain, tls, dns, dns_management = (
            stack.enter_context(reserved_port()) for _ in range(6)
        )
        cert, key = API_CERTIFICATE.save(home, "api")
        (home / "roots.pem").write_bytes(_ROOT.pem)
        config = {
            "listenAddress": f"{HOST}:{api}",
            "managementListenAddress": f"{HOST}:{management}",
            "certificate": str(cert),
            "privateKey": str(key),
            "httpPort": plain,
            "tlsPort": tls,
            # Later versions read the second.
            "certificateValidityPeriod": lifetime_seconds,
            "profiles": {"default": {"validityPeriod": lifetime_seconds}},
        }
        (home / "pebble.json").write_text(json.dumps({"pebble": config}))
        environment = direct_environment() | {
            "PEBBLE_WFE_NONCEREJECT": "33",
            "PEBBLE_VA_SLEEPTIME": "2",
            "PEBBLE_AUTHZREUSE": "0",
        }
        flags = [f"-config={home}/pebble.json", f"-dnsserver={HOST}:{dns}", "-strict"]
        log = home / "pebble.log"
        stack.enter_context(_dns_mock(home, dns, dns_management))
        stack.enter_context(
            Daemon([installed("pebble"), *flags], log, "Listening", env=environment)
        )
        wait_until(lambda: accepts(api) and accepts(management), "pebble to listen")

        with contextlib.closing(connect_to_api(management)) as connection:
            connection.request("GET", "/roots/0")
            root = connection.getresponse().read().decode()
        context = ssl.create_default_context(cadata=root)
        yield Pebble(api, plain, tls, home / "roots.pem", log, context)


def connect_verified(pebble: Pebble, port: int, name: str) -> ssl.SSLSocket:
    raw = socket.create_connection((HOST, port))
    return pebble.issued_context.wrap_socket(raw, server_hostname=name)
