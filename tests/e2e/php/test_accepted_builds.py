"""Which builds of PHP are let through, by cmake/php.cmake and at the start."""

import subprocess

import pytest

from tests.harness import REPOSITORY, php

SIGNALS = "#define ZEND_SIGNALS 1\n"


@pytest.fixture
def configure(tmp_path):
    def run(version, options):
        (tmp_path / "main").mkdir()
        (tmp_path / "main/php_config.h").write_text(options)
        config = tmp_path / "php-config"
        config.write_text(
            f"#!/bin/sh\ncase $1 in --version) echo {version};; "
            f"--php-binary) echo NONE;; *) echo {tmp_path};; esac\n"
        )
        config.chmod(0o755)
        script = tmp_path / "script.cmake"
        script.write_text(
            "cmake_minimum_required(VERSION 3.25)\n"
            f'include("{REPOSITORY}/cmake/php.cmake")\n'
            "message(${php_php-binary})\n"
        )
        command = ["cmake", f"-DPHP_CONFIG={config}", "-P", script]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, " ".join(done.stderr.split())

    return run


@pytest.mark.parametrize(
    "version, options, reason",
    [
        ("8.1.30", SIGNALS, "it needs 8.2, 8.3, 8.4 or 8.5"),
        ("8.6.0", SIGNALS, "it needs 8.2, 8.3, 8.4 or 8.5"),
        ("8.4.1", "#define ZTS 1\n", "it is thread-safe"),
        ("8.3.1", SIGNALS + "#define ZEND_MAX_EXECUTION_TIMERS 1\n", "-timers"),
        ("8.2.1", "", "--disable-zend-signals"),
    ],
)
def test_one_that_cannot_work_is_refused(configure, version, options, reason):
    status, message = configure(version, options)
    assert status != 0 and f"PHP {version}" in message and reason in message


def test_the_binary_is_named_where_php_config_does_not_know_it(configure, tmp_path):
    options = SIGNALS + "/* #undef ZTS */\n"
    assert configure("8.4.1", options) == (0, f"{tmp_path}/bin/php8.4")


def test_a_library_of_another_series_stops_the_start(serve, site):
    source = site.write("../other.c", "unsigned php_version_id() { return 90000; }")
    library = source.with_suffix(".so")
    subprocess.run(["cc", "-shared", "-o", library, source], check=True)
    environment = {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    with pytest.raises(ChildProcessError, match=f"built for PHP {php.series()}, and"):
        serve(environment=environment)
