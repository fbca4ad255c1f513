"""Requests that each have an answer of their own, and the site that gives it."""

import hashlib
import random
from collections import Counter
from dataclasses import dataclass, field

from tests.harness import Site

_FILE = random.Random(0).randbytes(1 << 20)

# Some requests are slow enough to be caught running, and others quick enough to batch.
_SCRIPT = """
file_put_contents(__DIR__ . '/../scratch/runs', "$_GET[id]\\n", FILE_APPEND);
$line = "$_GET[id] " . md5(file_get_contents('php://input')) . "\\n";
while (ob_get_level()) ob_end_flush();
if ($_GET['flush']) { echo $line; flush(); }
if (crc32($_GET['id']) % 4 == 0) usleep(5000);
echo str_repeat($line, $_GET['lines'] - $_GET['flush']);
"""


@dataclass(frozen=True)
class Question:
    id: str
    method: str
    target: str
    status: int
    answer: bytes
    body: bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)


def install(site: Site) -> None:
    site.php("run.php", _SCRIPT)
    site.write("file.bin", _FILE)
    site.write("../scratch/runs", "")


def count_runs(site: Site) -> Counter[str]:
    """How often the script has run, by the request's id."""
    return Counter((site.scratch / "runs").read_text().split())


def make_question(id: str, choice: random.Random) -> Question:
    """Its sizes lie on both sides of the limits for copied and inline bodies."""
    kind = choice.choices(["GET", "POST", "file"], [5, 3, 2])[0]
    size = choice.choices([100, 10_000, 300_000], [40, 8, 1])[0]
    start = choice.randrange(len(_FILE) - size)
    part = _FILE[start : start + size]
    if kind == "file":
        wanted = {"Range": f"bytes={start}-{start + size - 1}"}
        return Question(id, "GET", "/file.bin", 206, part, headers=wanted)
    body = part if kind == "POST" else None
    lines = choice.choices([1, 200, 8000], [40, 8, 1])[0]
    line = f"{id} {hashlib.md5(body or b'').hexdigest()}\n".encode()
    target = f"/run.php?id={id}&lines={lines}&flush={int(choice.random() < 0.1)}"
    return Question(id, kind, target, 200, line * lines, body)
