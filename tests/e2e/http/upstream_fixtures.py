"""A server before an upstream that the test plays. A module imports these."""

import pytest

from tests.e2e.http.upstream import Upstream
from tests.harness import Protocol, Velocity

BODY_MAX_MIB = 64


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as listening:
        yield listening


@pytest.fixture(scope="module")
def shared_server(shared_site, upstream):
    settings = {**upstream.settings, "maxBodySize": BODY_MAX_MIB}
    with Velocity(
        shared_site.root, settings=settings, protocol=Protocol.HTTPS
    ) as started:
        yield started


@pytest.fixture
def server(shared_server, upstream, request):
    shared_server.protocol = getattr(request, "param", Protocol.HTTP)
    yield shared_server
    upstream.hang_up()
