"""Passwords and certificates, and who belongs to a cluster."""

import subprocess
from pathlib import Path

import pytest

from tests.e2e.cluster.servers import PASSWORD, flush
from tests.e2e.push.mercure import Stream
from tests.harness import BUILD_DIR, IS_ROOT, processes, wait_until
from tests.harness.certificates import make_certificate
from tests.harness.service import service_of


def test_what_redis_refuses_is_explained_and_a_reload_mends_it(cluster):
    member = cluster.start()
    redis, login = cluster.redis, f"{member.user}:{PASSWORD}"
    plain, secure = f"127.0.0.1:{redis.port}", f"127.0.0.1:{redis.tls_port}"
    stranger, _ = make_certificate().save(cluster.site.directory, "stranger")

    def try_url(url, ca, words):
        assert member.reload({"cluster.redis": url, "cluster.ca": ca}) is None
        if words:
            member.wait_for_error(words)
            assert member.keeps_nothing()
        else:
            member.wait_for_cluster(state="connected")

    try_url(f"redis://:{PASSWORD}@{plain}", None, "Redis wants none")
    try_url(f"redis://{login}x@{plain}", None, "the password is wrong")
    try_url(f"redis://{login}@{secure}", None, "the connection")
    try_url(f"rediss://{login}@{secure}", None, "certificate is refused")
    try_url(f"rediss://{login}@{secure}", redis.ca_file, "")
    try_url(f"rediss://{login}@{secure}", stranger, "certificate is refused")

    cert, key = make_certificate("other.test").save(cluster.site.directory, "other")
    files = ("tls-cert-file", str(cert), "tls-key-file", str(key))
    assert redis.execute("CONFIG", "SET", *files) == "OK"
    try_url(f"rediss://{login}@{secure}", cert, "IP address mismatch")
    try_url(f"rediss://{login}@localhost:{redis.tls_port}", cert, "hostname mismatch")

    redis.execute("ACL", "SETUSER", member.user, "-publish")
    try_url(f"redis://{login}@{plain}", None, "does not let this user")
    redis.execute("CONFIG", "SET", "requirepass", f"{PASSWORD}/@%")
    try_url(f"redis://{plain}", None, "wants a password")
    try_url(f"redis://:{PASSWORD}%2F%40%25@{plain}", None, "")


def test_the_password_shows_nowhere(cluster):
    site = cluster.site
    dump = "json_encode([getenv(), $_SERVER, @file_get_contents('/proc/self/environ')])"
    site.php("dump.php", f"echo {dump};")
    output = site.scratch / "job"
    job = site.php("../job.php", f"file_put_contents('{output}', {dump}); sleep(600);")
    member = cluster.start({"Q.jobs": {"dump": {"script": job}}})
    member.wait_for_cluster(state="connected")
    routes = ("/dump.php", "/Q/metrics", "/Q/api/overview")
    texts = [
        *(member.get(route, member.authorization).text for route in routes),
        wait_until(lambda: output.exists() and output.read_text(), "the job"),
        member.command("status"),
        member.command("status", "--json"),
        (site.directory / f"{member.user}.pid.json").read_text(),
    ]
    assert "PATH" in texts[0] and "PATH" in texts[3]
    if IS_ROOT:
        files = [f"/proc/{p}/{n}" for p in member.pids for n in ("environ", "cmdline")]
        texts += [Path(name).read_text(errors="replace") for name in files]
        status = processes.status(member.relay)
        assert "0" not in status["Uid"].split() and int(status["CapEff"], 16) == 0
    assert [text for text in texts if PASSWORD in text] == []


def test_a_restart_needs_the_variable_again(cluster):
    cluster.allow("own")
    url = f"redis://own:{PASSWORD}@127.0.0.1:{cluster.redis.port}"
    with service_of(cluster.site) as service:
        service.start(env={"VELOCITY_CLUSTER_REDIS": url})
        assert "VELOCITY_CLUSTER_REDIS is not recorded" in service.refusal("restart")
        service.must("restart", env={"VELOCITY_CLUSTER_REDIS": url})
        wait_until(lambda: service.status()["cluster"]["error"] is None, "Redis")


@pytest.mark.parametrize(
    "settings, words",
    [
        ('{"redis": "http://:hunter2@a.test"}', "does not start with redis://"),
        ('{"redis": "redis://:hunter2@a.test:x"}', "port is not a number"),
        ('"redis://:hunter2@a.test"', "is not a map of settings"),
        ('{"redis": "redis://:hunter2@a.test", "ca": "/etc/passwd"}', "rediss://"),
        ('{"redis": "rediss://:hunter2@a.test", "ca": "/etc/passwd"}', "in PEM"),
    ],
)
def test_wrong_settings_are_refused_without_the_password(site, settings, words):
    config = site.write("../velocity.json", f'{{"W": {{"cluster": {settings}}}}}')
    flags = [f"--root={site.root}", f"--config={config}"]
    check = subprocess.run(
        [BUILD_DIR / "velocity", "check", *flags], capture_output=True, text=True
    )
    assert check.returncode == 1 and words in check.stderr
    assert "hunter2" not in check.stdout + check.stderr


def test_another_database_or_name_is_another_cluster(cluster):
    one = cluster.start()
    by_name = cluster.start({"cluster.name": "staging"})
    by_number = cluster.start(url="redis://{user}:{password}@127.0.0.1:{port}/3")
    for member in cluster.members:
        member.wait_for_cluster(state="connected")
        member.keep("/page")
    one.publish("topic", "a", purge={"url": "/page"})
    wait_until(lambda: one.cluster()["sent"] >= 2, "Redis to pass them on")

    for other in (by_name, by_number):
        # Its own come back after anything that Redis took earlier.
        other.publish("topic", "b")
        wait_until(lambda: other.cluster()["sent"] >= 2, "its own to come back")
        assert other.cluster()["received"] == other.cluster()["otherServers"] == 0
        assert other.has("/page")


def test_a_server_with_other_keys_gets_no_message(cluster):
    one = cluster.start()
    stranger = cluster.start({"push.mercure.publisherKey": "another-key-" * 3})
    stranger.wait_for_cluster(state="connected", otherServers=1)
    stream = Stream(stranger, "topic")
    one.publish("topic", "private")
    stranger.wait_for_log("another server has other keys")
    stranger.publish("topic", "end")
    assert stream.until("end") == []


def test_it_follows_reloads(cluster):
    site, shop = cluster.site, {"Host": "shop.test"}
    one, two = cluster.start(), cluster.start({"cluster.redis": "none"})
    assert two.cluster() is None
    assert two.reload({"cluster.redis": None}) is None
    cluster.settle()

    # The applications lie in another order on each, and the process stays.
    relays = one.relay, two.relay
    own = {"root": site.root, "push": {"mercure": {"anonymous": True}}}
    assert one.reload({"hosts": {"shop.test": own}}) is None
    assert two.reload({"hosts": {"a.test": own, "shop.test": own}}) is None
    for member in (one, two):
        wait_until(lambda: len(member.instances) == 1, "the old instance to end")
    cluster.settle()
    assert (one.relay, two.relay) == relays
    assert one.cluster()["connections"] == 1

    hosts = ({"Host": "a.test"}, shop, {"Host": "localhost"})
    streams = [Stream(two, "topic", host=host["Host"]) for host in hosts]
    wait_until(lambda: all([two.has("/page", host) for host in hosts]), "cached pages")
    one.publish("topic", "shop's", purge={"url": "/page"}, headers=shop)
    flush(one, two)
    assert [two.has("/page", host) for host in hosts] == [True, False, True]
    for host in hosts:
        two.publish("topic", "end", headers=host)
    assert [stream.until("end") for stream in streams] == [[], ["shop's"], []]

    assert two.reload({"cluster.redis": "none"}) is None
    one.wait_for_cluster(otherServers=0)
    assert two.cluster() is None
    two.keep("/page")
