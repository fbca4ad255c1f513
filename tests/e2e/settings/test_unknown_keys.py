"""A setting that is mistyped stops the server, at every level and from every source."""

import json

import pytest

from tests.e2e.settings.test_velocity_ini import SAMPLE, install
from tests.harness.checking import check
from tests.harness.service import service_of

RULES = [{"path": "^/private", "status": 403}]


def check_file(site, text, **environment):
    text = text if isinstance(text, str) else json.dumps(text)
    config = site.write("../site.json", text)
    return check(
        f"--root={site.root}", f"--config={config}", "--route=/", **environment
    )


def test_a_mistyped_key_fails_the_reload_and_the_refusals_stay(site):
    site.write("private.txt", "secret")
    with service_of(site) as service:
        service.configure({"rules": RULES, "pidFile": str(service.pid_file)})
        service.start()
        service.configure({"rule": RULES, "pidFile": str(service.pid_file)})

        assert "the nearest key is Q.webserver.rules" in service.refusal("reload")
        assert "nothing was stopped" in service.refusal("restart")
        assert service.get("/private.txt").status == 403

        by_file = [service.command()[0], "stop", f"--config={service.config}"]
        service.command = lambda *_: by_file
        assert service.must("stop").stdout == "Stopped.\n"
        del service.command
        assert "is unknown" in service.refusal("start", f"--config={service.config}")


@pytest.mark.parametrize(
    "settings, nearest",
    [
        ({"W": {"rule": RULES}}, "Q.webserver.rules"),
        ({"q": {"WEBSERVER": {"Rule": RULES}}}, "Q.webserver.rules"),
        ({"W": {"rules ": RULES}}, "Q.webserver.rules"),
        ({"W": {"rule": {}}}, "Q.webserver.rules"),
        ({"W": {"hostes": {"a.test": {"root": "."}}}}, "Q.webserver.hosts"),
        ({"W": {"php": {"admin_values": {"a": 1}}}}, "Q.webserver.php.adminValues"),
        ({"W": {"php.values.precision": 3}}, "Q.webserver.php.values"),
        ({"W": {"static": {"paths": ["x"]}}}, "Q.web.static"),
        ({"W": {"rateLimit": {"enabled": True}}}, "Q.webserver."),
        ({"Q": {"web": {"static": {"path": ["x"]}}}}, "Q.web.static.paths"),
        ({"Q": {"web": {"statik": {"paths": ["x"]}}}}, "Q.web.static"),
        ({"Q": {"web": {"scripts": ["index.php"]}}}, "Q.webserver.scripts"),
        ({"Q": {"dashboard": {"tokn": "hush"}}}, "Q.dashboard.token"),
        ({"Q": {"webservr": {"user": "a"}}}, "Q.webserver"),
        ({"Q": {"web_server": {"user": "a"}}}, "Q.webserver"),
        ({"Q": {"server": {"rules": RULES}}}, "Q.webserver.rules"),
        ({"Q": {"job": {"a": {}}}}, "Q.jobs"),
        ({"Q": {"schedule": {"a": {}}}}, "Q.scheduler"),
        ({"Q": {"rules": RULES}}, "Q.webserver.rules"),
        ({"Q": {"headers": {"X-A": "b"}}}, "Q.webserver.headers"),
        ({"Q": {"hosts": {"a.test": {"root": "public"}}}}, "Q.webserver.hosts"),
        ({"webserver": {"user": "a"}}, "Q.webserver"),
        ({"rule": RULES}, "Q.webserver.rules"),
        ({"php": {"adminValues": {"a": 1}}}, "Q.webserver.php.adminValues"),
        ({"W": {"hosts": {"a.test": {"rule": RULES}}}}, "rules"),
        ({"W": {"rules": [{"status": 403, "notFrm": "::1"}]}}, "notFrom"),
        ({"W": {"hsts": {"max_age": 1}}}, "maxAge"),
        ({"Q": {"jobs": {"a": {"cuont": 2}}}}, "count"),
        ({"Q": {"scheduler": {"a": {"weekday": "mon"}}}}, "weekdays"),
    ],
)
def test_a_mistyped_key_gets_the_nearest(site, settings, nearest):
    refused = check_file(site, settings)
    assert refused.status == 1
    assert refused.log.partition("the nearest")[2].split(" is ")[1].startswith(nearest)
    assert "hush" not in refused.log


def test_a_hosts_second_list_of_rules_does_not_replace_its_first(site):
    host = {"rules": RULES, "Rules": []}
    refused = check_file(site, {"W": {"hosts": {"a.test": host}}})
    assert refused.status == 1
    assert "a.test: Rules: set twice" in refused.log


def test_an_applications_keys_stay_allowed(site):
    q = {
        "app": "Shop",
        "autoload": {"psr-4": {"App\\": "src/"}},
        "routes": {"": {"module": "Shop"}},
        "handlers": {"preload": True},
        "socket": {"io": "/socket.io"},
        "node": {"host": "127.0.0.1", "port": 10001},
        "log": {"pattern": "daily"},
        "web": {"appRootUrl": "https://shop.test", "cache": {"enabled": True}},
    }
    modules = {"Users": {"login": {}}, "Db": {"connections": {"*": {"host": "db"}}}}
    shown = check_file(site, {"Q": q, **modules})
    assert shown.status == 0, shown.log
    assert shown.log.endswith("Q.log, Q.web.appRootUrl, Users, Db\n")


@pytest.mark.parametrize(
    "variable, advice",
    [
        ("VELOCITY_USR", "the nearest variable is VELOCITY_USER"),
        ("velocity_preset", "the nearest variable is VELOCITY_PRESET"),
        ("VELOCITY_PHPINI", "the nearest variable is VELOCITY_PHP_INI"),
        ("VELOCITY_PID_FILE", "the nearest variable is VELOCITY_PID"),
        ("VELOCITY_RULES", "only the --config file can set Q.webserver.rules"),
        ("VELOCITY_ADMIN_LISTEN", "file can set Q.webserver.admin.listen"),
    ],
)
def test_a_mistyped_variable_gets_the_nearest(site, variable, advice):
    from_environment = check_file(site, {}, **{variable: "hush"})
    site.write("../envvars", f"export {variable}=hush\n")
    for refused in (from_environment, check_file(site, {})):
        assert refused.status == 1
        assert advice in refused.log and "hush" not in refused.log


def test_other_variables_are_left_to_the_application(site):
    shown = check_file(
        site,
        {},
        VELOCITY_API_KEY="a",
        VELOCITY_SERVICE_HOST="10.0.0.1",
        VELOCITY_HTTP_PORT="tcp://10.0.0.1:80",
        VELOCITY_USR="",
    )
    assert (shown.status, shown.log) == (0, "")


def test_envvars_may_hold_the_servers_own_variables(site):
    site.write("../envvars", "VELOCITY_PRESET=wordpress\n")
    shown = check(f"--root={site.root}", f"--conf-dir={site.directory}")
    assert shown.values["preset"] == "wordpress"


@pytest.mark.parametrize(
    "lines, nearest",
    [
        ("[ServerSettings]\nUsr=shop", "[ServerSettings] User"),
        ("[serversettings]\nDOCUMENT_ROOT=web", "[ServerSettings] DocumentRoot"),
        ("[ServerSetings]\nHost=::1", "[ServerSettings] Host"),
        ("[HTTPSettings]\nEnabled=true", "[HTTPSSettings] Enabled"),
        ("[CacheSettings]\nSkipCookie[]=basket", "[CacheSettings] SkipCookies"),
    ],
)
def test_a_mistyped_key_of_velocity_ini_gets_the_nearest(site, lines, nearest):
    in_main_file = check(install(site, text=f"{SAMPLE}\n{lines}"))
    for refused in (in_main_file, check(install(site, lines))):
        assert refused.status == 1
        assert f"is unknown, and the nearest key is {nearest};" in refused.log


def test_an_override_names_only_keys_that_exponential_has(site):
    assert check(install(site, "[ServerSettings]\nBrand=Shop"), "--route=/").status == 0
    refused = check(install(site, "[ServerSettings]\nRules[]=deny"))
    assert refused.status == 1
    assert "[ServerSettings] Rules in" in refused.log
