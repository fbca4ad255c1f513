"""A small application that tells which warm-up it runs on, and what that loaded."""

import json
import os
from collections.abc import Mapping
from typing import Any

from tests.harness import Serve, Site, Velocity, wait_until

RENEWAL = "starting a new generation"

# is_learned() loads a class, and says whether Composer included no file for it.
LOADER = """
require_once 'Composer/Autoload/ClassLoader.php';
$loader = new Composer\\Autoload\\ClassLoader();
$loader->add('', dirname($_SERVER['DOCUMENT_ROOT']) . '/classes');
$loader->register();
// So that a few requests pay for a round of learning.
spl_autoload_register(fn () => usleep(1000), prepend: true);
function is_learned($name) {
    $included = false;
    Closure::bind(static function () use (&$included, $name) {
        self::$includeFile = function ($file) use (&$included, $name) {
            $included = $included || basename($file) == "$name.php";
            include $file;
        };
    }, null, Composer\\Autoload\\ClassLoader::class)();
    return class_exists($name) && !$included;
}
"""
_WARMUP = f"""{LOADER}
$id = hrtime(true);
$version = require __DIR__ . '/version.php';
$env = file_get_contents(__DIR__ . '/.env');
"""
_INDEX = """
$warm = isset($_GET['class']) && is_learned($_GET['class']);
preg_match('/^a pattern$/', '');
echo json_encode(compact('id', 'version', 'env', 'warm'));
"""


class Application:
    def __init__(self, site: Site, serve: Serve) -> None:
        self.site = site
        self._serve = serve
        self.warmup = site.php("../warmup.php", _WARMUP)
        site.php("index.php", _INDEX)
        site.php("echo.php", "readfile('php://input');")
        site.write("hello.txt", "hello")
        site.write("../.env", "first")
        self.set_version("1")

    def add_to_warmup(self, code: str) -> None:
        self.replace("../warmup.php", _WARMUP + code)

    def set_version(self, expression: str) -> None:
        self.replace("../version.php", f"return {expression};")

    def define(self, name: str, side_effect: str = "") -> None:
        self.replace(f"../classes/{name}.php", f"class {name} {{}} {side_effect}")

    def replace(self, name: str, code: str) -> None:
        """In one step, so that no warm-up reads half of it."""
        draft = self.site.php(f"{name}.new", code)
        os.replace(draft, draft.with_suffix(""))

    def start(
        self,
        settings: Mapping[str, object] | None = None,
        ini: Mapping[str, object] | None = None,
        **options: Any,
    ) -> Velocity:
        values: dict[str, object] = {"opcache.revalidate_freq": 0, **(ini or {})}
        self.server = self._serve(
            settings={
                "warmup": self.warmup,
                "php.adminValues": {name: str(v) for name, v in values.items()},
                **(settings or {}),
            },
            **options,
        )
        return self.server

    def state(self, query: str = "") -> Any:
        return json.loads(self.server.get(f"/index.php?{query}").text)

    def wait_for(self, name: str, value: object) -> None:
        wait_until(lambda: bool(self.state()[name] == value), f"{name} to be {value}")

    def teach(self, name: str) -> None:
        wait_until(
            lambda: bool(self.state(f"class={name}")["warm"]), f"{name} to be warm"
        )

    def run(self, code: str) -> str:
        name = f"run{abs(hash(code))}.php"
        self.site.php(name, code)
        return self.server.get(f"/{name}").text
