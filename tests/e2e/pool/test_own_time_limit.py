"""The default requestTimeout ends only scripts that hang. One that is set binds all."""

import pytest

from tests.harness import NginxFpm, wait_until
from tests.harness.sample_site import UNBUFFER

LONG = "sleep(33);"
DONE = "touch(__DIR__ . '/../scratch/' . $_GET['name']);"

ANSWER_LATE = {
    "lifted": f"set_time_limit(0); {LONG}",
    "raised": f"ini_set('max_execution_time', '60'); {LONG}",
    "renewed": "for ($i = 0; $i < 11; ++$i) { set_time_limit(10); sleep(3); }",
    "flushing": UNBUFFER + "for ($i = 0; $i < 11; ++$i) { echo 1; flush(); sleep(3); }",
    "exporting": "for ($i = 0; $i < 11; ++$i) { echo str_pad('', 9000); sleep(3); }",
}
WORK_ON = {
    "finished-lifted": f"set_time_limit(0); fastcgi_finish_request(); {LONG}",
    "finished": f"fastcgi_finish_request(); {LONG}",
    "whole": UNBUFFER + f"header('Content-Length: 2'); echo 'ok'; flush(); {LONG}",
}
HANG = {
    "hung": "sleep(60);",
    "buffered": "echo str_pad('', 9000); sleep(60);",
    "restored": "set_time_limit(0); ini_restore('max_execution_time'); sleep(60);",
    "outrun": "set_time_limit(32); sleep(60);",
}


@pytest.mark.full
def test_by_default_only_a_hung_script_is_ended(serve, site):
    """All at once, since each takes over 30 s."""
    for name, code in (ANSWER_LATE | WORK_ON | HANG).items():
        site.php(f"{name}.php", code + DONE)
    site.php("plain.php", LONG + DONE)
    site.php("lift.php", "set_time_limit(0);")
    site.php("own/plain.php", LONG)
    site.write("own/.user.ini", "max_execution_time = 60\n")

    server = serve("--workers=14", expected_errors=["ran for more than"])
    by_ini = serve("-dmax_execution_time=60")
    reloaded = serve()
    # The worker that became idle last is the next to serve, and must not stay lifted.
    assert server.get("/lift.php").status == 200
    hung = [server.begin(f"/{name}.php?name={name}") for name in HANG]
    late = [server.begin(f"/{name}.php?name={name}") for name in ANSWER_LATE]
    late += [server.begin("/own/plain.php"), by_ini.begin("/plain.php?name=ini")]
    for name in WORK_ON:
        assert server.get(f"/{name}.php?name={name}").status == 200
    assert reloaded.get("/finished-lifted.php?name=reloaded").status == 200
    assert reloaded.reload() is None

    names = {*ANSWER_LATE, *WORK_ON, "ini", "reloaded", "fpm"}
    with NginxFpm(site.root) as reference:
        assert reference.get("/finished-lifted.php?name=fpm").status == 200
        wait_until((site.scratch / "fpm").exists, "php-fpm's script", timeout=60)
    wait_until(
        lambda: {path.name for path in site.scratch.iterdir()} == names, "the others"
    )
    assert [client.read_response().status for client in late] == [200] * len(late)
    assert [client.read_response().status for client in hung] == [504] * len(hung)
    assert "outrun ran for more than 32 s (max_execution_time)" in server.log


@pytest.mark.parametrize(
    "settings",
    [{"requestTimeout": 0.2}, {"rules": [{"path": "^/lifted", "timeout": 0.2}]}],
    ids=["setting", "rule"],
)
def test_a_limit_that_the_user_has_set_binds(serve, site, settings):
    site.php("lifted.php", ANSWER_LATE["lifted"])
    server = serve(settings=settings, expected_errors=["ran for more than 0.2 s"])
    assert server.get("/lifted.php").status == 504
