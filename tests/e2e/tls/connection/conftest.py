"""One server for each event loop, since a start is slow under emulation."""

import ssl
from collections.abc import Iterator

import pytest

from tests.e2e.tls.connection.peer import TLS12, TLS13
from tests.e2e.tls.connection.secure_site import SecureSite, secure_site


@pytest.fixture(scope="package", params=["io_uring", "epoll"])
def secure(request: pytest.FixtureRequest) -> Iterator[SecureSite]:
    with secure_site({"eventLoop": request.param}) as made:
        yield made


@pytest.fixture(params=[TLS12, TLS13], ids=["1.2", "1.3"])
def version(request: pytest.FixtureRequest) -> ssl.TLSVersion:
    return ssl.TLSVersion(request.param)
