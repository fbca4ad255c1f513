"""Debian's WordPress on MariaDB, from its installer to a reader's visit."""

import json

import pytest

from tests.e2e.frameworks.browser import Browser, Upload
from tests.e2e.frameworks.pictures import noise_png, png_size
from tests.harness import Site, Velocity
from tests.harness.wordpress import deployed_wordpress, install_wordpress

# Installing takes seconds, so the tests share one site.
pytestmark = pytest.mark.xdist_group("wordpress")


@pytest.fixture(
    scope="module",
    params=[[], ["--warmup=wordpress"], ["--preset=wordpress"]],
    ids=["plain", "warm", "preset"],
)
def server(request):
    with Site() as site, deployed_wordpress(site), Velocity(
        site.root, *request.param
    ) as running:
        yield running
        assert "PHP Fatal error" not in running.log


@pytest.fixture(scope="module")
def account(server):
    assert Browser(server).get("/").url == server.url("/wp-admin/install.php")
    return install_wordpress(server)


@pytest.fixture
def reader(server, account):
    return Browser(server)


@pytest.fixture
def editor(server, account):
    browser = Browser(server)
    dashboard = log_in(browser, account.name, account.password)
    assert dashboard.url == server.url("/wp-admin/")
    assert "<h1>Dashboard</h1>" in dashboard.text
    return browser


def log_in(browser, name, password):
    browser.get("/wp-login.php")  # Sets the cookie that proves that cookies work.
    form = {"log": name, "pwd": password, "testcookie": "1"}
    return browser.submit("/wp-login.php", form)


def set_permalinks(editor, structure):
    page = "/wp-admin/options-permalink.php"
    form = {
        "_wpnonce": editor.get(page).field("_wpnonce"),
        "selection": "custom",
        "permalink_structure": structure,
    }
    assert editor.submit(page, form).field("permalink_structure") == structure


def upload(editor, file):
    """Uploads as the media library does, and returns the attachment."""
    nonce = editor.get("/wp-admin/media-new.php").field("_wpnonce")
    form = {"action": "upload-attachment", "_wpnonce": nonce}
    answer = editor.submit("/wp-admin/async-upload.php", form, **{"async-upload": file})
    result = json.loads(answer.body)
    assert result["success"], result
    return result["data"]


def publish(editor, title, content):
    """Publishes as the block editor does, and returns the post's address."""
    nonce = editor.get("/wp-admin/admin-ajax.php?action=rest-nonce").text
    answer = editor.request(
        "POST",
        "/?rest_route=/wp/v2/posts",
        json.dumps({"title": title, "content": content, "status": "publish"}).encode(),
        {"Content-Type": "application/json", "X-WP-Nonce": nonce},
    )
    assert answer.status == 201, answer.text
    return json.loads(answer.body)["link"]


def test_a_post_with_an_uploaded_image_reaches_a_reader(server, editor, reader):
    picture = noise_png(600, 400)
    set_permalinks(editor, "/%postname%/")
    attachment = upload(editor, Upload("noise.png", "image/png", picture))
    content = f'<p>Grüße aus 東京</p><img class="ours" src="{attachment["url"]}">'

    link = publish(editor, "With a picture", content)

    assert link == server.url("/with-a-picture/")
    assert link in [anchor.get("href") for anchor in reader.get("/").elements("a")]
    post = reader.get(link)
    assert post.status == 200
    assert "<p>Grüße aus 東京</p>" in post.text
    [image] = [each for each in post.elements("img") if each.get("class") == "ours"]
    served = reader.get(image["src"])
    assert served.headers["Content-Type"] == "image/png"
    assert served.body == picture
    thumbnail = reader.get(attachment["sizes"]["thumbnail"]["url"])
    assert png_size(thumbnail.body) == (150, 150)


def test_permalinks_are_offered_without_index_php(editor):
    page = editor.get("/wp-admin/options-permalink.php")
    inputs = page.elements("input")
    offered = [each["value"] for each in inputs if each.get("name") == "selection"]
    assert "/%postname%/" in offered
    assert ".htaccess" not in page.text


@pytest.mark.parametrize("prefix", ["", "/index.php"], ids=["rewritten", "path-info"])
def test_permalinks_redirect_resolve_and_miss(server, editor, reader, prefix):
    set_permalinks(editor, f"{prefix}/%postname%/")

    post = reader.get("/?p=1")

    assert (post.status, post.url) == (200, server.url(f"{prefix}/hello-world/"))
    assert "Welcome to WordPress" in post.text
    assert reader.get(f"{prefix}/no-such-post/").status == 404


def test_a_login_belongs_to_one_visitor_until_logout(server, editor, reader):
    for _ in range(4):
        assert 'id="wpadminbar"' in editor.get("/").text
        assert 'id="wpadminbar"' not in reader.get("/").text

    links = [anchor.get("href", "") for anchor in editor.get("/").elements("a")]
    editor.get(next(link for link in links if "action=logout" in link))

    assert editor.get("/wp-admin/").url.startswith(server.url("/wp-login.php?"))


def test_a_plugin_replaces_a_pluggable_function(server, editor):
    plugin = server.root / "wp-content/plugins/faces.php"
    plugin.write_text(
        "<?php\n// Plugin Name: Faces\nif (!function_exists('get_avatar')) {"
        " function get_avatar() { return 'A plain face'; } }"
    )
    links = [
        a.get("href", "") for a in editor.get("/wp-admin/plugins.php").elements("a")
    ]

    editor.get("/wp-admin/" + next(a for a in links if "=activate&plugin=faces" in a))

    assert "A plain face" in editor.get("/wp-admin/").text


def test_a_wrong_password_is_refused(server, account, reader):
    assert 'id="login_error"' in log_in(reader, account.name, "wrong").text
    assert reader.get("/wp-admin/").url.startswith(server.url("/wp-login.php?"))


def test_the_dashboard_gets_all_its_scripts_and_styles(editor):
    dashboard = editor.get("/wp-admin/")
    scripts = [each["src"] for each in dashboard.elements("script") if "src" in each]
    links = dashboard.elements("link")
    styles = [each["href"] for each in links if each["rel"] == "stylesheet"]

    assert scripts and styles
    for urls, media_type in ((scripts, "/javascript"), (styles, "text/css")):
        for url in urls:
            asset = editor.get(url)
            assert asset.status == 200 and asset.body, url
            assert media_type in asset.headers["Content-Type"], url
