"""What php-fpm does between PHP's request startup and the script's first line."""

import pytest

from tests.e2e.differential.pair import copied_site, started_pair

INI = """
display_errors = On
log_errors = On
variables_order = EGPCS
opcache.file_update_protection = 0
"""


@pytest.fixture(scope="module", params=["On", "Off"], ids="opcache={}".format)
def pair(request):
    ini_text = f"{INI}opcache.enable = {request.param}"
    with copied_site() as site, started_pair(site, ini_text) as pair:
        yield pair


def test_a_script_outside_open_basedir_shows_no_path(pair):
    pair.site.write("outside/.user.ini", f"open_basedir={pair.site.root}/lib")
    pair.site.php("outside/page.php", "echo 'ran';")
    response = pair.get("/outside/page.php")
    assert (response.status, response.text) == (404, "No input file specified.\n")
    pair.velocity.wait_for_log("open_basedir restriction")


def prepend(pair, name, code, page):
    first = pair.site.php(f"{name}/first.php", code)
    pair.site.write(f"{name}/.user.ini", f"auto_prepend_file={first}")
    pair.site.php(f"{name}/page.php", page)
    # The second comes from OPcache.
    return [pair.get(f"/{name}/page.php").text for _ in range(2)]


def test_the_order_of_included_files(pair):
    names = "array_map('basename', get_included_files())"
    code = f"echo implode(' ', array_diff({names}, ['warmup.php'])), ';';"
    assert prepend(pair, "order", code, code) == ["first.php;first.php page.php;"] * 2


@pytest.mark.parametrize(
    "name, code",
    [
        ("narrowed", "ini_set('open_basedir', dirname(__DIR__) . '/lib');"),
        ("unwrapped", "stream_wrapper_unregister('file');"),
    ],
)
def test_a_prepended_file_cannot_put_the_script_out_of_reach(pair, name, code):
    assert prepend(pair, name, code, "echo 'ran';") == ["ran", "ran"]


@pytest.mark.parametrize("first, second", [("_ENV", "_SERVER"), ("_SERVER", "_ENV")])
def test_the_default_filter_covers_the_environment(pair, first, second):
    pair.site.write("filtered/.user.ini", "filter.default=special_chars")
    page = f"filtered/{first}.php"
    pair.site.php(
        page,
        f"""echo ${first}['HTTP_X_A'], ' ', ${second}['HTTP_X_A'], ' ',
            getenv('HTTP_X_A'), ' ', getenv()['HTTP_X_A'];""",
    )
    text = pair.get(f"/{page}", {"X-A": "<"}).text
    assert text.endswith("&#60; &#60; &#60; <")
