import pytest

from tests.e2e.cluster.servers import running_cluster


@pytest.fixture
def cluster():
    with running_cluster() as made:
        yield made
