"""The .htaccess files of Debian's applications, against Apache.

Each package's tree is laid out again with its own .htaccess files, and with stand-ins
for a few files of each directory, so that no application has to be set up.
"""

import os
import re
from pathlib import Path

import pytest

from tests.e2e.frameworks import test_debian_packages as packages
from tests.e2e.htaccess.comparison import Ask, comparable

# With the tests that unpack the same packages.
pytestmark = pytest.mark.xdist_group("debian-packages")
unpacked = packages.unpacked

# Velocity refuses dot files and PHP source anyway, and Apache has no type for the rest.
SERVED = re.compile(r"[A-Z]+|[\w-]+\.(php|css|js|json|html|txt|png|ico|xml)")
COMMENTED_RULE = re.compile(
    r"^#(?=Rewrite(Engine|Cond|Rule)|</?IfModule mod_rew|</If)", re.M
)


def resolve(prefix, path):
    """Follows links as if `prefix` were the machine's root."""
    place = prefix
    for name in Path(path).parts[1:]:
        place = place.parent if name == ".." else place / name
        if place.is_symlink():
            inside = Path("/", place.parent.relative_to(prefix), os.readlink(place))
            place = resolve(prefix, inside)
    return place


def lay_out(prefix, root, directory="", depth=0):
    """Maps names below the root to their texts."""
    files = {}
    place = resolve(prefix, f"{root}/{directory}")
    names = sorted(os.listdir(place))
    for name in names:
        real = resolve(prefix, f"{root}/{directory}{name}")
        if name == ".htaccess" and real.is_file():
            files[directory + name] = real.read_text()
        elif real.is_dir() and not name.startswith("."):
            is_near = depth < 2 or ".htaccess" in names
            if is_near or (depth < 4 and any(real.glob("**/.htaccess"))):
                files |= lay_out(prefix, root, f"{directory}{name}/", depth + 1)
    served = [n for n in names if SERVED.fullmatch(n) and not (place / n).is_dir()]
    is_ruled = depth == 0 or ".htaccess" in names or "akismet" in directory
    for name in served if is_ruled and len(served) < 40 else served[:1]:
        files[directory + name] = name
    if ".htaccess" in names:
        files |= {f"{directory}upload.{kind}": "upload" for kind in ("php", "txt")}
    return files


def statuses_agreed_on(both, files, more_targets=()):
    directory = both.new_directory(files)
    statuses = {}
    targets = [name for name in files if not name.endswith(".htaccess")]
    for target in [*targets, "", "gone", "gone.txt", *more_targets]:
        ours, theirs = both.answers(directory, Ask(target, 0))
        statuses[target] = ours.status
        if theirs.body.startswith(b"<?php"):
            assert ours.status == 403, target
            continue
        expected, actual = comparable(theirs), comparable(ours)
        if theirs.header("Content-Type") is None:
            actual["headers"].pop("content-type")
        assert actual == expected, target
    return statuses


@pytest.fixture(scope="module")
def wordpress():
    return lay_out(Path("/"), "/usr/share/wordpress")


def test_wordpress(both, wordpress):
    statuses = statuses_agreed_on(both, wordpress)

    assert statuses["wp-content/plugins/akismet/akismet.php"] == 403
    assert statuses["wp-content/plugins/akismet/_inc/akismet.css"] == 200


@pytest.mark.parametrize("block", [1, 2], ids=["single", "multisite"])
def test_wordpress_with_its_permalinks(both, wordpress, block):
    text = wordpress[".htaccess"].split("## Configuration")[block]
    rules = COMMENTED_RULE.sub("", f"#{text}").replace(" /index.php", " @/index.php")
    files = {n: t for n, t in wordpress.items() if "/" not in n} | {".htaccess": rules}
    files["wp-includes/ms-files.php"] = ""

    statuses = statuses_agreed_on(both, files, ["2024/post/?a=1", "files/a.png"])

    assert statuses["2024/post/?a=1"] == 200


@pytest.mark.full
def test_mediawiki(both, unpacked):
    files = lay_out(unpacked, "/var/lib/mediawiki")

    statuses = statuses_agreed_on(both, files)

    assert statuses["images/upload.txt"] == statuses["index.php"] == 200
    assert statuses["images/upload.php"] == statuses["cache/upload.txt"] == 403
    assert statuses["includes/upload.php"] == statuses["vendor/upload.txt"] == 403


@pytest.mark.full
@pytest.mark.parametrize("has_nice_urls", [False, True])
def test_dokuwiki(both, unpacked, has_nice_urls):
    files = lay_out(unpacked, "/usr/share/dokuwiki")
    # The package's script makes it from this, and an archive has the data in the root.
    text = (unpacked / "usr/share/dokuwiki/.htaccess.dist").read_text()
    files[".htaccess"] = COMMENTED_RULE.sub("", text) if has_nice_urls else text
    files |= lay_out(unpacked, "/var/lib/dokuwiki", "data/", 2)
    files |= {f"lib/exe/{name}.php": "" for name in ("fetch", "detail", "xmlrpc")}
    targets = [".git/config", "README", "_media/a:b.png?w=1", "_export/raw/a", "a:b"]

    statuses = statuses_agreed_on(both, files, targets)

    assert statuses["data/upload.txt"] == statuses["inc/upload.php"] == 403
    assert statuses["a:b"] == (200 if has_nice_urls else 404)


@pytest.mark.full
@pytest.mark.parametrize("root", ["", "/public_html"])
def test_roundcube(both, unpacked, root):
    files = lay_out(unpacked, f"/var/lib/roundcube{root}")
    files["skins/elastic/images/favicon.ico"] = "icon"
    targets = ["favicon.ico", "config/config.inc.php", "skins/elastic/meta.json"]

    statuses = statuses_agreed_on(both, files, targets)

    assert [statuses[target] for target in targets] == [200, 403, 403]
