"""A server whose certificates come from a pebble."""

import json
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cryptography import x509

from tests.e2e.acme.pebble import Pebble, connect_verified
from tests.harness import BUILD_DIR, Protocol, Site, Velocity, wait_until
from tests.harness.programs import run

NAME = "blog.test"
TOKEN = "a-token-for-the-certificates"
FAILED = "cannot get a certificate"
# An order waits for the authority several times, and may wait for its turn.
ORDER_PATIENCE_SECONDS = 90


class Certified(Velocity):
    """By default only HTTP-01 can pass. Each one on a site has the same store."""

    def __init__(
        self,
        site: Site,
        pebble: Pebble,
        *flags: str,
        settings: Mapping[str, object] | None = None,
        **options: Any,
    ) -> None:
        self.pebble = pebble
        self._acme_dir = site.directory / "acme"
        self._pid_flag = f"--pid={site.directory}/server.pid"
        usual = {
            "port": pebble.http_port,
            "Q.web.https.port": 0,
            "workers": 1,
            "acme.directory": pebble.directory,
            "acme.ca": pebble.api_roots,
            "acme.dir": self._acme_dir,
        }
        super().__init__(
            site.root,
            self._pid_flag,
            *flags,
            settings=usual | dict(settings or {}),
            environment={"no_proxy": "*"},
            protocol=Protocol("http"),
            token=TOKEN,
            **options,
        )

    @property
    def store(self) -> Path:
        (only,) = self._acme_dir.iterdir()
        return only

    def command(self, *words: str) -> str:
        return run(str(BUILD_DIR / "velocity"), *words, self._pid_flag).stdout.decode()

    def facts(self, name: str = NAME) -> Any:
        overview = self.get("/Q/api/overview", self.authorization).json()
        return {each["name"]: each for each in overview["certificates"]}[name]

    def schedule(self, name: str = NAME) -> Any:
        return json.loads((self.store / f"{name}.json").read_text())

    def connect_as(self, name: str = NAME) -> ssl.SSLSocket:
        assert self.https_port
        return connect_verified(self.pebble, self.https_port, name)

    def certificate(self, name: str = NAME) -> x509.Certificate | None:
        """The one in service, if a client that trusts pebble accepts it."""
        try:
            with self.connect_as(name) as connection:
                der = connection.getpeercert(binary_form=True)
        except ssl.SSLCertVerificationError:
            return None
        return x509.load_der_x509_certificate(der or b"")

    def wait_for_count(self, text: str, count: int = 1) -> None:
        wait_until(
            lambda: self.log.count(text) >= count,
            f"{count} times {text!r} in the log",
            ORDER_PATIENCE_SECONDS,
        )

    def wait_for_certificate(
        self, name: str = NAME, after: x509.Certificate | None = None
    ) -> x509.Certificate:
        self.wait_for_count(f"Got a certificate for {name}")
        return wait_until(
            lambda: found if (found := self.certificate(name)) != after else None,
            "the instances to take the certificate",
        )
