"""What a host may set, and what it takes from the top level."""

import re

import pytest

from tests.harness import wait_until

INI = """echo json_encode([
    ini_get('user_agent'), ini_get('precision'), ini_get('default_socket_timeout'),
    ini_get('memory_limit'), ini_set('memory_limit', '99M') !== false,
]);"""


def lines(path):
    return path.read_text().split() if path.exists() else []


@pytest.mark.smoke
def test_php_settings_are_inherited_one_by_one(hosting, site):
    own_php = {
        "ini": site.write("../own.ini", "user_agent=own\n"),
        "values": {"precision": 7},
        "adminValues": {"memory_limit": "77M"},
    }
    own, plain = hosting.add("own", php=own_php), hosting.add("plain")
    for each in (own, plain):
        each.php("ini.php", INI)
    hosting.start(
        {
            "php.ini": site.write("../top.ini", "user_agent=top\nmemory_limit=66M\n"),
            "php.values": {"precision": 5, "default_socket_timeout": 11},
        }
    )
    assert own.get("/ini.php").json() == ["own", "7", "11", "77M", False]
    assert plain.get("/ini.php").json() == ["top", "5", "11", "66M", True]


def test_env_reaches_requests_the_warmup_and_jobs(hosting, site):
    seen = "getenv('TIER') . '+' . getenv('SHARED')"
    note = site.scratch / "note"
    job = site.php("../job.php", f"file_put_contents('{note}', {seen}); sleep(600);")
    warmup = site.php("../warmup.php", f"define('WARM', {seen});")
    own = hosting.add(
        "own", env={"TIER": "own"}, warmup=warmup, jobs={"note": {"script": job}}
    )
    plain = hosting.add("plain")
    for each in (own, plain):
        each.php("env.php", f"echo {seen}, ' ', defined('WARM') ? WARM : 'cold';")
    hosting.start({"env": {"TIER": "top", "SHARED": "all"}})
    assert own.get("/env.php").text == "own+all own+all"
    assert plain.get("/env.php").text == "top+all cold"
    assert wait_until(lambda: lines(note), "the job") == ["own+all"]


def test_a_warmup_is_inherited_replaced_or_turned_off(hosting, site):
    def warmup(name):
        return site.php(f"../{name}.php", f"define('WARM', '{name}');")

    applications = {
        "top": hosting.add("plain"),
        "own": hosting.add("own", warmup=warmup("own")),
        "cold": hosting.add("off", warmup="none"),
    }
    for each in applications.values():
        each.php("warm.php", "echo defined('WARM') ? WARM : 'cold';")
    hosting.start({"warmup": warmup("top")})
    for expected, each in applications.items():
        assert each.get("/warm.php").text == expected


def test_workers_and_the_queue_timeout(hosting):
    small = hosting.add("small", workers=1, queueTimeout=0.1)
    plain = hosting.add("plain")
    hosting.start({"workers": 3})
    small.wait_until_it_serves()  # Waking may take longer than its queue allows.
    held = [each.hold().wait() for each in (small, plain, plain, plain)]
    waiting = plain.hold()
    assert small.get().status == 503
    assert not waiting.has_begun
    assert [each.finish().status for each in (*held, waiting)] == [200] * 5


def test_the_request_timeout(hosting):
    patient, plain = hosting.add("patient", requestTimeout=60), hosting.add("plain")
    hosting.start({"requestTimeout": 0.3}, expected_errors=[r"plain\.test"])
    held = patient.hold().wait()
    assert plain.hold().wire.read_response().status == 504
    assert held.finish().status == 200


def test_links_are_followed_only_where_the_host_says(hosting, site):
    shared = site.write("../shared/logo.txt", "logo")
    wide = hosting.add("wide", followSymlinks=[shared.parent])
    plain = hosting.add("plain")
    for each in (wide, plain):
        (each.root / "logo.txt").symlink_to(shared)
    site.give_to_worker()
    hosting.start()
    assert wide.get("/logo.txt").text == "logo"
    assert plain.get("/logo.txt").status in (403, 404)


@pytest.mark.parametrize("top", [True, False])
def test_the_cache(hosting, top):
    contrary, plain = hosting.add("contrary", cache={"enabled": not top}), hosting.add(
        "plain"
    )
    hosting.start({"Q.web.cache.enabled": top})
    for each, caches in ((contrary, not top), (plain, top)):
        first, second = each.get("/cached.php"), each.get("/cached.php")
        assert first.text.startswith(each.version)
        assert (first.text == second.text) == caches


def test_an_inherited_health_path_need_not_exist(hosting):
    plain, own = hosting.add("plain"), hosting.add("own", health={"path": "/up.php"})
    off = hosting.add("off", health={"path": "none"})
    hosting.start({"health.path": "/up.php"}, expected_errors=["answered"])
    missing = {"index.php": "http_response_code(404);"}
    broken = {"up.php": "http_response_code(500);"}

    # The first host stands in for the top level, which has no root.
    off.upload(broken)
    assert off.deploy() is None
    plain.upload(missing)
    assert plain.deploy() is None
    plain.upload(broken)
    assert "answered 500" in plain.deploy()
    own.upload(missing)
    assert "answered 404" in own.deploy()


def test_jobs_and_tasks_run_once_and_wake_nobody(hosting, site):
    note = site.php(
        "../note.php",
        f"""$file = "{site.scratch}/$argv[1]";
        file_put_contents($file, getenv('WHO') . "\\n", FILE_APPEND);
        if (str_ends_with($argv[1], 'job')) sleep(600);""",
    )

    def work(owner):
        job = {"script": note, "args": [f"{owner}-job"]}
        task = {"script": note, "args": [f"{owner}-task"], "every": 1}
        return {"same-name": job}, {"same-name": task}

    jobs, tasks = work("own")
    hosting.add("a", env={"WHO": "a"})
    hosting.add("b", env={"WHO": "b"}, jobs=jobs, scheduler=tasks)
    hosting.add("c", env={"WHO": "c"})
    jobs, tasks = work("top")
    server = hosting.start({"Q.jobs": jobs, "Q.scheduler": tasks, "instances": 2})

    for owner, who in (("top", "a"), ("own", "b")):
        runs = site.scratch / f"{owner}-task"
        wait_until(lambda: len(lines(runs)) >= 2, "two runs of the task")
        assert set(lines(runs)) == {who}
        assert lines(site.scratch / f"{owner}-job") == [who]
    assert "Pool:" not in server.log


@pytest.mark.parametrize(
    "keys, complaint",
    [
        (
            {"port": 81},
            "port: it holds for the whole server, so set it as Q.webserver.port",
        ),
        ({"timeout": {"read": 1}}, "it holds for the whole server"),
        ({"hosts": {}}, "hosts: it holds for the whole server"),
        ({"worker": 1}, "worker: unknown, and the nearest is workers"),
        ({"php": "8.2"}, "is not a map of settings"),
        ({"workers": "many"}, "workers"),
        ({"root": None, "workers": 1}, "only a host with a root of its own"),
    ],
)
def test_a_wrong_key_is_named_with_its_file(hosting, site, keys, complaint):
    shop = hosting.add("shop", **keys)
    pattern = f"{re.escape(str(shop.file))}.*{re.escape(complaint)}"
    with pytest.raises(ChildProcessError, match=pattern):
        hosting.start({"root": site.root})
