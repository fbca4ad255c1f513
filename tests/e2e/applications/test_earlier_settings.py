"""Several sites, as the documentation of version 0.1 had them set up."""

import json

from tests.harness import Velocity
from tests.harness.service import service_of

WHO = "echo basename(__DIR__), ' ', getenv('APP_ENV'), ' ', getenv('SHARED');"


def hosts_of(site):
    for name in ("shop", "blog"):
        site.php(f"../{name}/index.php", WHO)
    return {
        "shop.example": {
            "root": str(site.directory / "shop"),
            "aliases": ["www.shop.example"],
            "preset": "laravel",
            "env": {"APP_ENV": "production"},
        },
        "*.blog.example": {
            "root": str(site.directory / "blog"),
            "preset": "wordpress",
            "rules": [{"path": r"^/xmlrpc\.php", "status": 403}],
        },
    }


def test_the_example_of_several_sites(site):
    settings = {"hosts": hosts_of(site), "env": {"SHARED": "all"}, "health.path": "/"}
    with Velocity(None, settings=settings) as server:
        for _ in range(2):
            shop = server.get("/cart", {"Host": "WWW.shop.example.:8080"})
            assert shop.text == "shop production all"
            assert server.get("/", {"Host": "a.b.blog.example"}).text == "blog  all"
            assert server.get("/xmlrpc.php", {"Host": "a.blog.example"}).status == 403
            assert server.get("/", {"Host": "blog.example"}).status == 404
            assert server.reload() is None


def test_a_start_record_restarts_several_sites(site):
    site.php("index.php", WHO)
    with service_of(site) as service:
        service.configure({"hosts": hosts_of(site)})
        record = {
            "version": 1,
            "directory": str(site.directory),
            "umask": 0o022,
            "flags": [
                "--config=velocity.json",
                "--root=public",
                "--pid=run/server.pid",
            ],
            "environment": {"SHARED": "100%25"},
        }
        service.beside(".json").touch(0o600)
        service.beside(".json").write_text(json.dumps(record))
        service.must("restart")
        with service.client() as client:
            assert client.get("/").text == "public  100%"
            shop = client.get("/", {"Host": "shop.example"})
            assert shop.text == "shop production 100%"
