"""The architecture page names the folders that there are."""

import re

import pytest

from tests.e2e.layering.folders import TOP_FOLDERS, folders
from tests.harness import REPOSITORY


@pytest.fixture
def named() -> set[str]:
    (page,) = (REPOSITORY / "docs").rglob("architecture.md")
    folder = rf"`((?:{'|'.join(TOP_FOLDERS)})(?:/\w+)*)/?`"
    return set(re.findall(folder, page.read_text()))


def test_it_names_each_folder(named):
    assert [folder for folder in folders() if folder not in named] == []


def test_it_names_no_folder_that_does_not_exist(named):
    assert [name for name in sorted(named) if not (REPOSITORY / name).is_dir()] == []
