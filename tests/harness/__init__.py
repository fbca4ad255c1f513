"""Starts servers and talks to them, for the end-to-end tests and the benchmarks."""

from tests.harness.client import Client, Response
from tests.harness.http2 import Http2Client
from tests.harness.nginx_fpm import NginxFpm
from tests.harness.protocol import Protocol
from tests.harness.server import Server
from tests.harness.site import IS_ROOT, WORKER_USER, Site
from tests.harness.velocity import BUILD_DIR, IS_SANITIZED, REPOSITORY, Serve, Velocity
from tests.harness.waiting import wait_until
from tests.harness.wire import Wire, request_bytes

__all__ = [
    "BUILD_DIR",
    "Client",
    "Http2Client",
    "IS_ROOT",
    "IS_SANITIZED",
    "NginxFpm",
    "Protocol",
    "REPOSITORY",
    "Response",
    "Serve",
    "Server",
    "Site",
    "Velocity",
    "WORKER_USER",
    "Wire",
    "request_bytes",
    "wait_until",
]
