"""Which script or file a path leads to."""

import pytest


@pytest.mark.parametrize(
    "path, script, path_info",
    [
        ("/", "/index.php", ""),
        ("/route.php?a=/b.php", "/route.php", ""),
        ("/route.php/a/b", "/route.php", "/a/b"),
        ("/route.php/a.php/b", "/route.php", "/a.php/b"),
        ("/route.php/.hidden", "/route.php", "/.hidden"),
        ("/route.php/a%2Fb%3Fc%2520", "/route.php", "/a/b?c%20"),
        ("/route.php//a//b/", "/route.php", "/a/b/"),
        ("/rout%65%2ephp", "/route.php", ""),
        ("//application/.././route.php", "/route.php", ""),
        ("/application/%2e%2e/route.php", "/route.php", ""),
        ("/application/?a=1", "/application/index.php", ""),
        ("/application/two%20words.php", "/application/two words.php", ""),
        pytest.param("/blog/post?a=1", "/index.php", "", marks=pytest.mark.smoke),
        ("/application/missing/", "/index.php", ""),
        ("/missing.css", "/index.php", ""),
        ("/route.phpx", "/index.php", ""),
        ("/pages/index.html/more", "/index.php", ""),
    ],
)
def test_script_for_a_path(both, path, script, path_info):
    found = both.get(path).json()
    assert (found["SCRIPT_NAME"], found["PATH_INFO"]) == (script, path_info)
    assert found["REQUEST_URI"] == path


def test_the_front_controller_takes_any_method(both):
    found = both.request("DELETE", "/posts/1", b"").json()
    assert found["SCRIPT_NAME"] == "/index.php"


def test_trace_never_reaches_a_script(both):
    assert both.status("/route.php", "TRACE") == 405


def test_index_html(both):
    assert both.get("/pages/").text == "<h1>An index page</h1>\n"


@pytest.mark.parametrize("query", ["", "?a=1&b=%20"])
def test_a_directory_is_redirected_to_its_slash(both, query):
    def observe(server):
        response = server.get("/application" + query)
        return response.status, response.header("Location")

    assert both.same(observe) == (301, "/application/" + query)


@pytest.mark.parametrize(
    "path", ["/missing.php", "/missing.php/a", "/pages/index.html/x.php"]
)
def test_a_missing_script_is_404(both, path):
    assert both.status(path) == 404


@pytest.mark.parametrize(
    "path",
    [
        "/../php.ini",
        "/%2e%2e/php.ini",
        "/pages/..%2f..%2fphp.ini",
        "/route.php/../../php.ini",
        "/pages/index.html%00.php",
        "/%zz",
        "/%4",
    ],
)
def test_a_path_that_is_malformed_or_leaves_the_root_is_400(both, path):
    assert both.status(path) == 400


@pytest.mark.parametrize(
    "name",
    [".env", ".git/config", ".hidden.php", ".well-known/.secret", "apart/.htaccess"]
    + ["a.phtml", "a.inc", "b.PHP", "a.php.bak", "a.php~", "a.php5", "a.phar"],
)
def test_dot_files_and_php_source_are_403(both, name):
    both.site.write(name, "<?php echo 'secret';")
    assert both.status(f"/{name}") == 403


@pytest.mark.parametrize("name", [".well-known/security.txt", "picture.php.jpg"])
def test_their_lookalikes_are_sent_and_never_run(both, name):
    both.site.write(name, "<?php echo 'ran';")
    assert both.get(f"/{name}").text == "<?php echo 'ran';"


def test_links_within_the_root(both):
    (both.site.root / "linked").symlink_to("application")
    (both.site.root / "linked.html").symlink_to("pages/index.html")
    assert both.get("/linked/").json()["SCRIPT_NAME"] == "/linked/index.php"
    assert "An index page" in both.get("/linked.html").text
