"""A lasting connection to each instance, since each has its own pages."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tests.harness import Site, Velocity, wait_until
from tests.harness.client import Requester

SETTINGS = {"instances": 2, "keepAlive.timeout": 600}


@contextmanager
def each_instance(site: Site, server: Velocity) -> Iterator[list[Requester]]:
    # The cache keeps it, so each instance repeats an answer of its own.
    site.php("instance.php", "header('X-Accel-Expires: 600'); echo uniqid('', true);")
    count = len(server.instances)
    clients: dict[str, Requester] = {}
    with ExitStack() as stack:

        def has_reached_all() -> bool:
            client = stack.enter_context(server.client())
            if clients.setdefault(client.get("/instance.php").text, client) != client:
                client.close()
            return len(clients) == count

        wait_until(has_reached_all, "a connection to each instance")
        yield list(clients.values())
