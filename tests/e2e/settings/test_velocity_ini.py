"""--config with Exponential's settings/velocity.ini."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.harness import BUILD_DIR, WORKER_USER, Client, wait_until
from tests.harness.checking import check
from tests.harness.waiting import PATIENCE_SECONDS

SAMPLE = Path(__file__).with_name("velocity.ini").read_text()
OVERRIDE = "settings/override/velocity.ini.append.php"


def install(site, override=None, text=SAMPLE):
    """The site's root is the installation. Returns the flag."""
    if override:
        site.write(OVERRIDE, f"<?php /*\n{override}\n*/ ?>\n")
    return f"--config={site.write('settings/velocity.ini', text)}"


def among(values, expected):
    return {key: values.get(key) for key in expected}


def test_the_values_are_mapped(site):
    shown = check(install(site))
    expected = {
        "preset": "exponential",
        "root": str(site.root),
        "host": "127.0.0.1",
        "port": "8123",
        "workers": "3",
        "spareWorkers": "0",
        "instances": "1",
        "zygote": "true",
        "forkPerRequest": "false",
        "warmup": "none",
        "keepGlobals": "none",
        "stopTimeout": "12",
        "pidFile": f"{site.root}/var/run/new/site.pid",
        "log.dir": f"{site.root}/var/log/web",
        "log.format": "common",
        "compress": "true",
        "hsts": "max-age=600",
        "Q.web.https.port": "none",
        "Q.web.static.maxAge": "86400",
        "Q.web.cache.enabled": "true",
        "Q.web.cache.defaultTtl": "90",
        "Q.web.cache.staleWhileRevalidate": "45",
        "Q.web.cache.dir": f"{site.root}/var/cache/pages",
        "Q.web.cache.skip.cookies": "Q_sid, PHPSESSID, eZSESSID, is_logged_in",
    }
    assert shown.status == 0, shown.log
    assert among(shown.values, expected) == expected
    assert "Permissions-Policy: midi=(), gyroscope=()" in shown.values["headers"]
    assert "opcache.memory_consumption=96" in shown.values["php.values"]
    assert "memory_limit" not in shown.values["php.values"]
    ini = site.root / "settings/velocity.ini"
    assert shown.origins["port"] == f"[ServerSettings] Port in {ini}"


def test_the_rest_get_one_note(site):
    (note,) = check(install(site)).log.splitlines()
    assert "[ServerSettings] Engine, LogFile, EnginePhar;" in note
    assert note.endswith("[FrankenPHPSettings]; [PHPServerSettings]")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace("\n", " \n\n\t").replace("Port=", "Port = "),
        re.sub(r"(?m)^[\[\w]+|=(en|dis)abled", lambda m: m[0].upper(), SAMPLE),
        re.sub(r"(?m)^[\[\w]+", lambda m: m[0].lower(), SAMPLE),
        SAMPLE[SAMPLE.index("[") : SAMPLE.index("\n\n*/")],
    ],
    ids=["windows", "cr", "blanks", "upper", "lower", "bare"],
)
def test_a_file_as_people_save_it(site, saved):
    clean = check(install(site)).values
    assert clean and check(install(site, text=saved)).values == clean


def test_the_override_is_merged_and_a_flag_wins(site):
    site.php("web/index.php", "")
    site.php("bin/php/velocity-warmup.php", "")
    site.write(
        "settings/override/velocity.ini", "[ServerSettings]\nInstances=2\nPort=1"
    )
    override = f"""
        [ServerSettings]
        DocumentRoot=web
        Port=81 ## A comment.
        Workers=9
        SpareWorkers=3
        User=#{WORKER_USER.pw_uid}
        FollowSymlinks=enabled
        PreloadWarmup=enabled
        PrecompressStatic=enabled
        HTTPSPort=8443
        StatTtl=1
        CacheStaleWhileRevalidate=5
        ResponseHeaders[]
        ResponseHeaders[]=X-Ours: a:b
        [HTTPSSettings]
        Enabled=true
        HSTSIncludeSubDomains=enabled
        [CacheSettings]
        SkipCookies[]=basket
        [LogSettings]
        AccessName=site.log
        Format=qbix
        [PHPSettings]
        IniOptions[]=memory_limit=300M
        [ApplicationSettings]
        KeepGlobals[]=table
        [FrankenPHPSettings]
        Compression=disabled
    """
    shown = check(install(site, override), "--workers=5")
    expected = {
        "root": f"{site.root}/web",
        "instances": "2",
        "port": "81",
        "workers": "5",
        "spareWorkers": "3",
        "user": str(WORKER_USER.pw_uid),
        "followSymlinks": "true",
        "warmup": f"{site.root}/bin/php/velocity-warmup.php",
        "precompress.dir": f"{site.root}/var/tmp/precompress",
        "headers": "X-Ours: a:b",
        "hsts": "max-age=600; includeSubDomains",
        "log.access": f"{site.root}/var/log/web/site.log",
        "log.format": "combined",
        "keepGlobals": "table",
        "compress": "false",
        "Q.compat.statTtl": "1",
        "Q.web.https.port": "8443",
        "Q.web.cache.staleWhileRevalidate": "45",
        "Q.web.cache.skip.cookies": "basket, PHPSESSID, eZSESSID, is_logged_in",
    }
    assert among(shown.values, expected) == expected, shown.log
    assert re.search("date.timezone=UTC.*memory_limit=300M", shown.values["php.values"])
    assert shown.origins["port"] == f"[ServerSettings] Port in {site.root / OVERRIDE}"
    assert "[LogSettings] Format" in shown.log


@pytest.mark.parametrize(
    "override, message",
    [
        ("[ServerSettings]\nWorkers=many", r'Workers in \S+php: "many" is not a whole'),
        ("[ServerSettings]\nZygote=maybe", r'Zygote in \S+: "maybe" is not true or'),
        ("[ServerSettings]\nDocumentRoot=gone", r"DocumentRoot in .* existing dir"),
        ("[ServerSettings]\nResponseHeaders[]=X", r"is not a list of Name: value"),
        ("[HTTPSSettings]\nEnabled=ja", r'Enabled in \S+: "ja" is not enabled or dis'),
        ("[HTTPSSettings]\nHSTSMaxAge=1y", r'"1y" is not a whole number of seconds'),
        ("[LogSettings]\nFormat=short", r'"short" is not common, combined or json'),
        ("[DashboardSettings]\nToken hush", r"line 3 of \S+php is none of \[Section\]"),
        ("Workers=2", r"line 2 of \S+: Workers stands before any section"),
    ],
)
def test_a_wrong_value_names_its_place(site, override, message):
    refused = check(install(site, override))
    assert refused.status != 0
    assert re.search(message, refused.log), refused.log
    assert "hush" not in refused.log


def test_the_override_alone_is_refused(site):
    install(site, "[ServerSettings]\nWorkers=2")
    assert "name settings/velocity.ini" in check(f"--config={site.root / OVERRIDE}").log


def test_a_new_installation_starts_serves_and_stops(site):
    site.php("index.php", "header('Cache-Control: no-cache, must-revalidate'); echo 1;")
    site.write("design/a/images/a.png", "picture")
    site.write("var/cache/README", "")
    install(site, "[ServerSettings]\nPort=0")

    def command(name):
        return subprocess.run(
            [BUILD_DIR / "velocity", name, "--config=settings/velocity.ini"],
            cwd=site.root,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    started = command("start")
    assert started.returncode == 0, started.stderr
    try:
        port = re.search(r"http://127\.0\.0\.1:(\d+)", command("status").stdout)[1]
        with Client(int(port)) as client:
            states = [client.get("/News").header("X-Cache") for _ in range(2)]
            assert states == ["MISS", "HIT"]
            assert client.get("/settings/velocity.ini").text == "1"
            picture = client.get("/design/a/images/a.png")
            assert picture.header("Cache-Control") == "public, max-age=86400"
            assert picture.header("X-Frame-Options") == "DENY"
        log = site.root / "var/log/web/access.log"
        wait_until(lambda: "GET /News" in log.read_text(), "the access log")
    finally:
        assert command("stop").returncode == 0
