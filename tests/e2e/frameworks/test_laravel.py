"""The guestbook in laravel/, on Debian's Laravel."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.frameworks.browser import Browser, Upload
from tests.e2e.frameworks.pictures import noise_png
from tests.harness.laravel import Laravel


@pytest.fixture
def laravel(site):
    application = Laravel(site)
    yield application
    assert not application.log_path.exists(), application.log_path.read_text()


@pytest.fixture(params=["plain", "warm", "preset"])
def server(laravel, serve, request):
    if request.param == "preset":
        return serve("--preset=laravel")  # It allows the link to the storage itself.
    flags = ["--warmup=laravel"] if request.param == "warm" else []
    return serve(*flags, settings={"followSymlinks": [laravel.public_storage]})


@pytest.fixture
def visitor(server):
    return Browser(server)


def sign(visitor, message, **uploads):
    form = {"_token": visitor.get("/").field("_token"), "message": message}
    return visitor.submit("/entries", form, **uploads)


def entries(page):
    return re.findall(r"<blockquote>(.*)</blockquote>", page.text)


def test_the_json_route_reads_path_query_and_body(server):
    greeting = server.get("/api/greetings/Zo%C3%AB?word=Hi")
    assert greeting.header("Content-Type") == "application/json"
    assert greeting.json() == {"greeting": "Hi, Zoë"}
    assert greeting.header("Set-Cookie") is None

    body, headers = json.dumps({"word": "Hej"}), {"Content-Type": "application/json"}
    answer = server.request("PUT", "/api/greetings/you", body, headers)
    assert answer.json() == {"greeting": "Hej, you"}


def test_laravel_answers_unknown_routes_and_methods_itself(server):
    missing = server.get("/no/such/page", {"Accept": "application/json"})
    assert (missing.status, list(missing.json())) == (404, ["message"])
    refused = server.get("/entries")
    assert (refused.status, refused.header("Allow")) == (405, "POST")


def test_a_form_redirects_and_flashes_its_message_once(server, visitor):
    page = sign(visitor, "Grüße <b>&")

    assert (page.status, page.url) == (200, server.url("/"))
    assert entries(page) == ["Grüße &lt;b&gt;&amp;"]
    assert "Thank you for signing." in page.text
    later = visitor.get("/")
    assert entries(later) == entries(page)
    assert "Thank you for signing." not in later.text


def test_an_invalid_form_comes_back_with_its_input(visitor):
    page = sign(visitor, "Keep this", photo=Upload("a.png", "image/png", b"Only text"))

    assert "Choose a picture as the photo." in page.text
    assert page.field("message") == "Keep this"
    assert entries(page) == []


def test_a_form_needs_the_visitors_own_token(server, visitor):
    visitor.get("/")
    foreign_token = Browser(server).get("/").field("_token")

    for form in ({"message": "Hi"}, {"message": "Hi", "_token": foreign_token}):
        assert visitor.submit("/entries", form).status == 419
    assert entries(visitor.get("/")) == []


def test_visitors_at_the_same_time_keep_their_own_sessions(server):
    def visit(number):
        visitor = Browser(server)
        messages = [f"Visitor {number}, entry {entry}" for entry in range(3)]
        pages = [sign(visitor, message) for message in messages]
        assert entries(pages[-1]) == messages
        assert "Visit 6<" in pages[-1].text
        return pages[-1].field("_token")

    server.get("/")  # Blade writes a compiled view in place, while others may read it.
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(visit, range(6)))) == 6


def test_an_upload_is_served_through_the_storage_link(site, visitor):
    picture = noise_png(300, 200)

    page = sign(visitor, "A photo", photo=Upload("noise.png", "image/png", picture))

    assert (site.root / "storage").is_symlink()
    [image] = page.elements("img")
    served = visitor.get(image["src"])
    assert served.headers["Content-Type"] == "image/png"
    assert served.body == picture


def test_the_storage_link_needs_its_setting(laravel, serve):
    (laravel.public_storage / "note.txt").write_text("Stored")
    server = serve()

    assert server.get("/storage/note.txt").status == 403
    server.wait_for_log("followSymlinks")


def test_cached_settings_and_routes_work(laravel, serve):
    laravel.artisan("optimize")

    page = sign(Browser(serve()), "Optimised")

    assert "<title>Guestbook</title>" in page.text
    assert entries(page) == ["Optimised"]
