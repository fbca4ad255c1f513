"""Files whose names look like PHP source."""

from tests.harness.checking import check

STATIC = {"rules": [{"path": "^/downloads/", "static": True}]}


def test_a_document_is_no_source_whatever_its_name(serve, site):
    sent = ["Acme.Inc.docx", "ACME.INC.2026.xlsx", "Acme.Inc.zip", "learn.php.mp4"]
    refused = ["db.inc", "db.inc.txt", "db.Inc.bak", "db.php.zip", "tool.phar"]
    # TextEdit saves a copy of a script so.
    sent, refused = [*sent, "Acme.Inc.rtf"], [*refused, "wp-config.php.rtf"]
    for name in sent + refused:
        site.write(name, "content")
    server = serve()
    statuses = {name: server.get(f"/{name}").status for name in sent + refused}
    assert statuses == dict.fromkeys(sent, 200) | dict.fromkeys(refused, 403)


def test_a_static_rule_frees_its_files_and_runs_none(serve, site):
    for name in ("tool-1.phar", "index.html", "old/tool.phar", "a.php", ".env"):
        site.write(f"downloads/{name}", "<?php echo 'ran';")
    site.write("tool.phar", "<?php")
    site.php("index.php", "echo 'front';")
    site.write("db.inc", "<?php")
    for link, target in {
        "tool.phar": "tool-1.phar",
        "script.phar": "../index.php",
        "include.phar": "../db.inc",
    }.items():
        (site.root / "downloads" / link).symlink_to(target)
    server = serve(settings=STATIC | {"Q.web.static.paths": ["^/assets/"]})

    for name in ("tool-1.phar", "tool.phar", "old/tool.phar", ""):
        assert server.get(f"/downloads/{name}").text == "<?php echo 'ran';"
    expected = dict.fromkeys(["a.php", ".env", "script.phar", "include.phar"], 403)
    expected |= {"old": 301, "old/": 404, "gone.phar": 404, "a.php/b": 404}
    assert {n: server.get(f"/downloads/{n}").status for n in expected} == expected
    assert server.get("/downloads/../tool.phar").text == "front"


def test_no_other_path_runs_a_script_that_a_static_rule_covers(serve, site):
    for name in ("uploads/a.php", "uploads/index.php", "uploads/chosen.php"):
        site.php(name, "echo 'ran';")
    rules = [
        {"path": "^/chosen$", "script": "/uploads/chosen.php"},
        {"path": "^/uploads/[^/]+$", "static": True},
        {"path": r"^/uploads/.*\.php$", "status": 403},
    ]
    server = serve(settings={"rules": rules})
    expected = dict.fromkeys(["/uploads/a.php", "/uploads/a.php/b", "/uploads/"], 403)
    expected["/chosen"] = 200
    assert {path: server.get(path).status for path in expected} == expected


def test_stop_frees_no_source(serve, site):
    site.write("downloads/db.inc", "<?php")
    server = serve(settings={"rules": [{"path": "^/downloads/", "stop": True}]})
    assert server.get("/downloads/db.inc").status == 403


def test_static_is_one_of_the_endings(site):
    rule = '{"W.rules": [{"static": true, "status": 403}]}'
    config = site.write("../velocity.json", rule)
    checked = check(f"--root={site.root}", f"--config={config}")
    assert checked.status != 0 and "static and stop; keep one" in checked.log


def test_a_script_can_authorise_a_phar(serve, site):
    site.write("../vault/tool.phar", "the tool")
    site.php("get.php", "header('X-Accel-Redirect: /vault/tool.phar');")
    server = serve(settings={"accel.mappings": {"/vault/": site.directory / "vault"}})
    assert server.get("/get.php").text == "the tool"
