"""The benchmark must not take a broken server for a fast one. No speed is asserted."""

import dataclasses
from xml.etree import ElementTree

import pytest

from bench.compare.cases import CASES
from bench.compare.chart import ratio_chart
from bench.compare.measure import common_body
from bench.compare.peers import APACHE, LIMIT, PRELOAD, REFERENCE, UWSGI, VELOCITY
from bench.compare.results import merge_results
from bench.compare.table import comparison_table
from bench.compare.tls_load import count_wrong_answers, run_ab, run_h2load, tls_terms
from bench.compare.verdict import Comparison
from bench.load import BenchmarkError, Figures, Load, run_wrk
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


@pytest.mark.parametrize("peer", [REFERENCE, APACHE], ids=lambda peer: peer.name)
def test_the_servers_agree_on_tls(site, serve, peer):
    with peer.make(site, CASES["https"]) as server:
        assert tls_terms(serve(protocol=Protocol.HTTPS)) == tls_terms(server)


@pytest.mark.parametrize("token, fails", [("hrtime(true)", False), ("'shared'", True)])
def test_a_token_must_differ_for_each_visitor(site, serve, token, fails):
    site.php("index.php", f"echo '[', {token}, ']';")
    server = serve()
    expected = site.write("../expected", common_body([server], "/", rb"\w+"))

    assert (run_wrk(server, LOAD, expected).failures > 0) == fails


@pytest.mark.parametrize("name", ["laravel-page", "symfony"])
def test_the_resident_server_answers_as_velocity(site, serve, name):
    case = dataclasses.replace(CASES[name], workers=1, resident=name.split("-")[0])
    with case.deploy(site), LIMIT.make(site, case) as resident:
        common_body([resident, serve()], case.path, case.token)
        bodies = {resident.get(case.path).body for _ in range(2)}

    assert len(bodies) == (2 if case.token else 1)


@pytest.mark.parametrize("peer", [PRELOAD, APACHE, UWSGI], ids=lambda peer: peer.name)
def test_a_peer_runs_the_same_php_as_velocity(site, serve, peer):
    site.php(
        "index.php",
        "echo json_encode([opcache_get_status()['opcache_enabled'], posix_getuid(),"
        "php_ini_scanned_files(), ini_get('output_buffering'),"
        "$_SERVER['REQUEST_URI']]);",
    )
    with peer.make(site, CASES["symfony"]) as server:
        assert common_body([server, serve()], "/a/route").startswith(b"[true,")


def test_the_classes_of_a_page_are_preloaded(site):
    site.php("../Page.php", "class Page {}")
    site.php(
        "index.php",
        "echo json_encode(class_exists('Page')); require_once '../Page.php';",
    )
    with PRELOAD.make(site, CASES["wordpress"]) as server:
        assert server.get("/").text == "true"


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


def at_rates(*rates, cpu_us=20, failures=0):
    return [Figures(rate, 1, 3, cpu_us, failures) for rate in rates]


@pytest.mark.parametrize(
    "ours, theirs, verdict",
    [
        (at_rates(450, 450, 450), at_rates(100, 100, 100), "met"),
        (at_rates(449, 449, 449), at_rates(100, 100, 100), "missed"),
        (at_rates(500, 500, 560), at_rates(100, 100, 100), "met, unsteady"),
        (at_rates(500, 1000, 750), at_rates(100, 200, 150), "met"),
        (at_rates(500) + at_rates(500, failures=1), at_rates(100, 100), "failed"),
        (at_rates(500), at_rates(100, failures=1), "failed"),
    ],
)
def test_a_target_is_met_by_a_steady_ratio_with_no_failure(ours, theirs, verdict):
    comparison = Comparison(CASES["php"], {VELOCITY: ours, REFERENCE: theirs})

    assert comparison_table([comparison]).endswith(f"| 4.5: {verdict} |")
    assert comparison.is_met == (verdict == "met")


@pytest.mark.parametrize("cpu_us, is_met", [(64, True), (66, False)])
def test_a_target_for_cpu_must_be_met_too(cpu_us, is_met):
    rounds = {VELOCITY: at_rates(9, cpu_us=cpu_us), REFERENCE: at_rates(1, cpu_us=100)}

    assert Comparison(CASES["static"], rounds).is_met == is_met


@pytest.mark.parametrize(
    "peer, rate, is_met",
    [
        (APACHE, 799, True),
        (APACHE, 801, False),
        (LIMIT, 999, True),
        (LIMIT, 1001, False),
    ],
)
def test_velocity_must_be_ahead_of_each_peer_and_near_the_limit(peer, rate, is_met):
    rounds = {VELOCITY: at_rates(800), REFERENCE: at_rates(100), peer: at_rates(rate)}

    assert Comparison(CASES["symfony"], rounds).is_met == is_met


def test_the_table_gives_each_figure_with_its_spread():
    rounds = {VELOCITY: at_rates(950, 1000, 1020), REFERENCE: at_rates(100, 100, 100)}

    table = comparison_table([Comparison(CASES["php"], rounds)])

    assert all(cell in table for cell in ("1,000 ±5%", "20.0 ±0%", "10.0 ±5%"))


def test_results_keep_the_latest_run_of_each_case(tmp_path):
    def run(name, rate):
        return Comparison(CASES[name], {VELOCITY: at_rates(rate), UWSGI: at_rates(1)})

    merge_results(tmp_path / "results", [run("symfony", 2), run("php", 3)])
    merged = merge_results(tmp_path / "results", [run("php", 4)])

    assert merged == [run("php", 4), run("symfony", 2)]


def test_the_chart_draws_velocity_the_fastest_peer_and_the_limit_to_scale():
    rates = {VELOCITY: 40, REFERENCE: 10, LIMIT: 60, APACHE: 20, UWSGI: 15}
    rounds = {server: at_rates(rate) for server, rate in rates.items()}

    chart = ElementTree.fromstring(ratio_chart([Comparison(CASES["php"], rounds)]))

    ours, peer, limit = (int(bar.get("width")) for bar in chart.findall("{*}rect")[1:])
    assert (ours, limit) == (2 * peer, 3 * peer)
    assert {"php", "4.00", "2.00", "6.00"} <= set(chart.itertext())
