"""The benchmark must not take a broken server for a fast one. No speed is asserted."""

import dataclasses
from xml.etree import ElementTree

import pytest

from bench.compare.cases import CASES, GREETING, laravel
from bench.compare.chart import ratio_chart
from bench.compare.measure import Comparison, common_body
from bench.compare.resident import Resident
from bench.compare.table import comparison_table
from bench.compare.tls_load import count_wrong_answers, run_ab, run_h2load, tls_terms
from bench.load import BenchmarkError, Figures, Load, run_wrk, summarise
from tests.harness import NginxFpm, Protocol

LOAD = Load("/", connections=2, seconds=1)


@pytest.mark.parametrize(
    "code, checked, fails",
    [
        ("echo 'right';", True, False),
        ("echo 'wrong';", True, True),
        ("http_response_code(302); echo 'right';", True, True),
        ("http_response_code(500); echo 'right';", False, True),
    ],
)
def test_wrong_answers_are_failures(site, serve, code, checked, fails):
    site.php("index.php", code)
    expected = site.write("../expected", "right") if checked else None

    figures = run_wrk(serve(), LOAD, expected)

    assert (figures.failures > 0) == fails


@pytest.mark.parametrize(
    "run, protocol", [(run_h2load, Protocol.HTTP2), (run_ab, Protocol.HTTPS)]
)
@pytest.mark.parametrize("status", [200, 500])
def test_the_other_generators_count_failures(site, serve, run, protocol, status):
    site.php("index.php", f"http_response_code({status}); echo 'right';")
    # After a GOAWAY, h2load counts as failed the requests that it has yet to send.
    server = serve(protocol=protocol, settings={"keepAlive.max": 10**9})

    figures = run(server, LOAD)

    assert (figures.failures > 0) == (status == 500)


@pytest.mark.parametrize("protocol", [Protocol.HTTP2, Protocol.HTTPS])
def test_their_bodies_are_checked_apart(site, serve, protocol):
    site.php("index.php", "echo 'wrong';")
    assert count_wrong_answers(serve(protocol=protocol), LOAD, b"right") > 0


def test_both_servers_agree_on_tls(site, serve):
    with NginxFpm(site.root, protocol=Protocol.HTTPS) as reference:
        assert tls_terms(serve(protocol=Protocol.HTTPS)) == tls_terms(reference)


@pytest.mark.parametrize("token, fails", [("hrtime(true)", False), ("'shared'", True)])
def test_a_token_must_differ_for_each_visitor(site, serve, token, fails):
    site.php("index.php", f"echo '[', {token}, ']';")
    server = serve()
    expected = site.write("../expected", common_body([server], "/", rb"\w+"))

    assert (run_wrk(server, LOAD, expected).failures > 0) == fails


def test_the_resident_server_answers_as_velocity(site, serve):
    with laravel(site), Resident(site.root, workers=2) as resident:
        assert b"Hello, world" in common_body([resident, serve()], GREETING)


def test_servers_must_give_the_same_body(site, serve):
    site.php("same.php", "echo $_SERVER['HTTP_HOST'];")
    site.php("different.php", "echo $_SERVER['SERVER_PORT'];")
    with NginxFpm(site.root) as reference:
        servers = [serve(), reference]

        assert common_body(servers, "/same.php") == b"localhost"
        with pytest.raises(BenchmarkError, match="differ"):
            common_body(servers, "/different.php")
        with pytest.raises(BenchmarkError, match="404"):
            common_body(servers, "/missing.php")


def test_one_failure_in_one_round_fails_a_met_target():
    case = dataclasses.replace(CASES[0], target_ratio=2.5)
    slow, fast = Figures(100, 3, 9, 60, 0), Figures(300, 1, 3, 20, 0)
    flawed = summarise([fast, fast, dataclasses.replace(slow, failures=1)])

    assert flawed == dataclasses.replace(fast, failures=1)
    for ours, verdict in ((fast, "met"), (slow, "missed"), (flawed, "failed")):
        assert f"2.5: {verdict}" in comparison_table([Comparison(case, ours, slow)])


def test_a_target_for_cpu_must_be_met_too():
    case = dataclasses.replace(CASES[0], target_ratio=2.5, cpu_ratio_max=0.5)
    reference = Figures(100, 3, 9, 60, 0)

    assert Comparison(case, Figures(300, 1, 3, 30, 0), reference).verdict == "met"
    assert Comparison(case, Figures(300, 1, 3, 31, 0), reference).verdict == "missed"


def test_the_chart_draws_each_ratio_to_scale():
    chart = ElementTree.fromstring(ratio_chart({"a<b": 4.0, "half": 2.0}))

    _, whole, half = chart.findall("{*}rect")
    assert int(whole.get("width")) == 2 * int(half.get("width"))
    assert {"a<b", "4.00", "half", "2.00"} <= set(chart.itertext())
