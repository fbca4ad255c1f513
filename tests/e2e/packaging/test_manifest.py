"""The Kubernetes manifest, held against the real server."""

import os
import re
import signal
import subprocess

import pytest

from tests.e2e.packaging import manifest
from tests.e2e.packaging.manifest import CONTAINER, OBJECTS, POD, PORTS
from tests.harness import BUILD_DIR, wait_until

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


@pytest.fixture
def in_force(site):
    """What `velocity check` makes of the container's flags and the ConfigMap."""
    config = site.write(f"../{manifest.CONFIG_NAME}", manifest.CONFIG_TEXT)
    flags = [f"--root={site.root}", f"--config={config}", *manifest.FLAGS]
    check = subprocess.run(
        [BUILD_DIR / "velocity", "check", *flags],
        capture_output=True,
        text=True,
        env=os.environ | manifest.environment("redis://:hunter2@redis.test:6379"),
    )
    assert "hunter2" not in check.stdout + check.stderr
    assert check.returncode == 0, check.stderr
    # PHP warns of the Redis values where that extension is missing.
    warnings = [line for line in check.stderr.splitlines() if "warning" in line]
    assert all(re.search(r"redis|save_handler", line) for line in warnings), warnings
    return dict(re.findall(r"(?m)^Q\.webserver\.(\S+)\s+=?\s*(\S+)", check.stdout))


def test_the_ports_are_those_that_the_server_opens(in_force):
    assert in_force["port"] == str(PORTS["http"])
    assert in_force["admin.listen"] == f"0.0.0.0:{PORTS['admin']}"
    [published] = OBJECTS["Service"]["spec"]["ports"]
    assert published["targetPort"] == "http"


def test_the_secret_names_the_clusters_redis(in_force):
    assert in_force["cluster.redis"] == "redis://redis.test:6379/0"


def test_the_timings_fit_the_server(in_force):
    delay, drain = float(in_force["stopDelay"]), float(in_force["stopTimeout"])
    assert float(in_force["requestTimeout"]) <= drain
    assert delay + drain + 3 < POD["terminationGracePeriodSeconds"]

    ready, startup = CONTAINER["readinessProbe"], CONTAINER["startupProbe"]
    noticed = ready["periodSeconds"] * ready["failureThreshold"]
    assert noticed + ready["timeoutSeconds"] < delay
    patience = startup["periodSeconds"] * startup["failureThreshold"]
    assert float(in_force["warmupTimeout"]) < patience


def test_the_services_own_variables_stay_out():
    """Kubernetes would give the Service's URL to the server as VELOCITY_PORT."""
    name = OBJECTS["Service"]["metadata"]["name"]
    assert name != "velocity" or POD["enableServiceLinks"] is False


def test_the_config_flag_names_the_mounted_config_map():
    [volume] = [each for each in POD["volumes"] if "configMap" in each]
    assert volume["configMap"]["name"] == OBJECTS["ConfigMap"]["metadata"]["name"]
    mounts = {each["name"]: each["mountPath"] for each in CONTAINER["volumeMounts"]}
    path = f"{mounts[volume['name']]}/{manifest.CONFIG_NAME}"
    assert f"--config={path}" in CONTAINER["args"]


def test_pinning_comes_with_whole_guaranteed_cpus():
    resources = CONTAINER["resources"]
    assert {"--instances=auto", "--pin"} <= set(manifest.FLAGS)
    assert resources["requests"] == resources["limits"]
    assert isinstance(resources["limits"]["cpu"], int)
    assert "memory" in resources["limits"]


def test_a_stop_fails_readiness_but_not_liveness_or_pages(site, serve):
    site.php("index.php", "echo 'served';")
    server = serve(*manifest.FLAGS, settings={**manifest.settings(), "stopDelay": 1000})

    def answer(probe):
        route = CONTAINER[probe]["httpGet"]
        assert route["port"] == "admin"
        with server.admin_client() as kubelet:
            return kubelet.get(route["path"]).status

    assert [answer(probe) for probe in PROBES] == [200, 200, 200]
    server.send_signal(signal.SIGTERM)
    wait_until(lambda: answer("readinessProbe") == 503, "readiness to fail")
    assert answer("livenessProbe") == 200
    assert server.get("/").text == "served"
