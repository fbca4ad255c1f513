"""Gives php-fpm the opcache.preload script that a careful user would."""

import json
from pathlib import Path

from bench.load import HOST_HEADER
from tests.harness import WORKER_USER, NginxFpm, Site, php, wait_until

_RECORDER = """
register_shutdown_function(fn () => register_shutdown_function(function () {
    file_put_contents(__DIR__ . '/included.part', json_encode(get_included_files()));
    rename(__DIR__ . '/included.part', __DIR__ . '/included.json');
}));
"""

# OPcache links the classes afterwards, so their order does not matter.
_PRELOADER = """
foreach (json_decode(file_get_contents(__DIR__ . '/preloaded.json')) as $file) {
    opcache_compile_file($file);
}
"""


def preloading_ini(site: Site, path: str) -> Path:
    """A php.ini that preloads what the page at `path` needs."""
    symfonys = site.directory.glob("var/cache/prod/*.preload.php")
    script = next(symfonys, None) or _write_preloader(site, path)
    lines = [
        php.ini_path().read_text(),
        f"opcache.preload={script}",
        f"opcache.preload_user={WORKER_USER.pw_name}",
    ]
    return site.write("../scratch/preloading.ini", "\n".join(lines) + "\n")


def _write_preloader(site: Site, path: str) -> Path:
    recorder = site.php("../scratch/recorder.php", _RECORDER)
    record = site.scratch / "included.json"
    with NginxFpm(site.root, php_values={"auto_prepend_file": str(recorder)}) as server:
        server.get(path, HOST_HEADER)
        wait_until(record.exists, "the list of the page's files")
    files = [name for name in json.loads(record.read_text()) if name != str(recorder)]
    site.write("../scratch/preloaded.json", json.dumps(files))
    return site.php("../scratch/preload.php", _PRELOADER)
