"""What the documentation names exists: links, paths in the repository, and settings."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from tests.harness import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")])
# A test of the command line keeps this page equal to the program's own table.
SETTINGS = re.findall(
    r"^\| `(Q\.[\w.]+)`", (REPOSITORY / "docs/reference/settings.md").read_text(), re.M
)
HOST_KEYS = [re.sub(r"^Q\.(webserver\.|web\.)?", "", name) for name in SETTINGS]
PAGES_ABOUT_HOSTS = ("applications.md", "several-sites.md")
# A cookie, two keys of Exponential's applications, and a metric's label.
NOT_SETTINGS = {
    ("cache.md", "Q.sid"),
    ("from-exponential.md", "Q.app"),
    ("from-exponential.md", "Q.routes"),
    ("metrics.md", "maxRequests"),
}

each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY))
)


def prose(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page: Path) -> list[str]:
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles]


def dotted_names(page: Path) -> list[str]:
    names = re.findall(r"`([\w.]+)`", prose(page))
    return [name for name in names if (page.name, name) not in NOT_SETTINGS]


def is_map_of(name: str, known: list[str]) -> bool:
    return any(each.startswith(f"{name}.") for each in known)


def unknown_keys(
    values: dict[str, Any], known: list[str], prefix: str = ""
) -> Iterator[str]:
    for key, value in values.items():
        name = prefix + key
        if name == "Q.webserver.hosts":
            for host in value.values():
                yield from unknown_host_keys(host)
        elif is_map_of(name, known):
            yield from unknown_keys(value, known, f"{name}.")
        elif name not in known:
            yield name


def unknown_host_keys(host: dict[str, Any]) -> Iterator[str]:
    return unknown_keys(host, [*HOST_KEYS, "aliases", "cert", "key"])


@each_page
def test_links_lead_somewhere(page):
    def resolves(link: str) -> bool:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page))
    assert [link for link in links if not resolves(link)] == []


@each_page
def test_paths_in_the_repository_exist(page):
    folders = "bench|cmake|core|examples|instances|packaging|scripts|tests"
    paths = re.findall(rf"[ `=]((?:{folders})/[a-z\d_./-]+)[ `\n]", page.read_text())
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []


@each_page
def test_settings_exist(page):
    names = [name for name in dotted_names(page) if name.startswith("Q.")]
    unknown = [name for name in names if name not in SETTINGS]
    assert [name for name in unknown if not is_map_of(name, SETTINGS)] == []


@each_page
def test_settings_are_spelt_in_full(page):
    # A key of one plain word, such as root, has other meanings too.
    short = [key for key in HOST_KEYS if re.search("[A-Z.]", key)]
    if page.name in PAGES_ABOUT_HOSTS:
        short = []
    names = dotted_names(page)
    assert [name for name in names if name.startswith("W.") or name in short] == []


@each_page
def test_examples_in_json_have_real_keys(page):
    unknown = []
    for text in re.findall(r"```json\n(.*?)```", page.read_text(), re.S):
        example = json.loads(text)
        if "root" in example:  # The file of a host.
            unknown += unknown_host_keys(example)
        elif "version" not in example:  # That is the start record.
            unknown += unknown_keys(example, SETTINGS)
    assert unknown == []


def test_the_index_leads_to_each_page():
    docs = REPOSITORY / "docs"
    linked = re.findall(r"\]\(([^)#]+)", prose(docs / "README.md"))
    pages = [str(page.relative_to(docs)) for page in docs.glob("*/*.md")]
    assert sorted(set(linked)) == sorted(pages)
