"""What extensions do as a request starts, which a warm-up must not use up."""

import time

import pytest

from tests.e2e.differential.pair import copied_site, started_pair
from tests.harness import variant

needs_all_extensions = pytest.mark.skipif(
    not variant.current().has_all_extensions, reason="runs in the extensions variant"
)


@pytest.mark.smoke
@pytest.mark.parametrize(
    "name, line, order",
    [
        ("order", "mbstring.detect_order=SJIS,UTF-8", "SJIS UTF-8"),
        ("language", "mbstring.language=Korean", "ASCII UTF-8 EUC-KR UHC"),
    ],
)
def test_mbstring_follows_a_user_ini(both, name, line, order):
    both.site.write(f"{name}/.user.ini", line)
    for page in (f"{name}/detect.php", "detect.php"):
        both.site.php(page, "echo implode(' ', mb_detect_order());")
    assert both.get(f"/{name}/detect.php").text == order
    assert both.get("/detect.php").text == "ASCII UTF-8"


@pytest.mark.smoke
@pytest.mark.skipif(
    variant.current().has_all_extensions, reason="uploadprogress takes PHP's one hook"
)
def test_upload_progress_reaches_the_session(both):
    both.site.php(
        "progress/page.php",
        """session_start();
        $progress = $_SESSION['upload_progress_key'];
        echo json_encode([$progress['done'], $progress['files'][0]['bytes_processed']]);
        session_destroy();""",
    )
    both.site.write(
        "progress/.user.ini",
        f"""session.upload_progress.enabled=1
        session.upload_progress.cleanup=0
        session.save_path={both.scratch().path}""",
    )
    part = '--b\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n{}\r\n'.format
    body = part("PHP_SESSION_UPLOAD_PROGRESS", "", "key")
    body += part("file", '; filename="f"', "12345") + "--b--\r\n"
    headers = {
        "Content-Type": "multipart/form-data; boundary=b",
        "Cookie": "PHPSESSID=uploader",
    }
    for _ in range(2):
        assert both.post("/progress/page.php", body, headers).json() == [True, 5]


@needs_all_extensions
def test_every_extension_is_loaded(both):
    for server in (both.velocity, both.reference):
        assert "Unable to load" not in server.log
        assert {"xdebug", "imagick"} < set(server.get("/extensions.php").json())


@needs_all_extensions
def test_xdebugs_clock_starts_with_the_request(monkeypatch):
    monkeypatch.setenv("XDEBUG_MODE", "develop")
    with copied_site() as site, started_pair(site, "") as both:
        site.php("xdebug_clock.php", "echo xdebug_time_index();")
        for server in (both.velocity, both.reference) * 2:
            began = time.monotonic()
            seconds = float(server.get("/xdebug_clock.php").text)
            assert 0 < seconds < time.monotonic() - began
