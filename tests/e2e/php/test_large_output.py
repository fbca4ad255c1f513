"""A large echo goes round PHP's output buffer, and no script can tell."""

import pytest

LARGE = "str_repeat('x', 100000)"


@pytest.mark.parametrize(
    "code, expected",
    [
        (f"echo 'a'; echo {LARGE}; echo 'z';", "a{}z"),
        (f"echo {LARGE}; echo ob_get_length(), (int) headers_sent();", "{}01"),
        (f"echo {LARGE}; echo {LARGE}; echo 'a'; echo {LARGE};", "{0}{0}a{0}"),
        (f"echo 'a'; ob_start(); echo {LARGE}; ob_end_clean(); echo 'z';", "az"),
        (f"ob_end_clean(); ob_start(); echo {LARGE}; ob_clean(); echo 'z';", "z"),
        (
            f"ob_end_clean(); ob_start(fn ($s) => strlen($s) . ',', 9); echo {LARGE};",
            "100000,0,",
        ),
    ],
)
def test_what_arrives(serve, site, code, expected):
    site.php("index.php", code)
    server = serve("-d", "output_buffering=4096")
    assert server.get("/").text == expected.format("x" * 100000)
    assert server.request("HEAD", "/").body == b""
