"""Who may have a file, against Apache."""

import os

import pytest

from tests.e2e.htaccess.cases import case, each_of
from tests.e2e.htaccess.comparison import Ask
from tests.harness.passwords import basic, htpasswd

pytestmark = pytest.mark.xdist_group("apache")

OPEN, SHUT = Ask("a.txt", 200), Ask("a.txt", 403)
ROBOT = {"User-Agent": "BadBot/1"}


@pytest.mark.smoke
def test_a_refusal_covers_all_that_is_below(both):
    targets = [
        "a.txt",
        "p.php",
        "p.php/x",
        "gone",
        "",
        "@",
        "sub/",
        "sub/p.php",
        "s%75b",
    ]
    asks = (Ask(target, 403) for target in targets)
    case("", "Require all denied", *asks, files="index.html").check(both)


@pytest.mark.parametrize(
    "text, status",
    [
        ("Require all granted", 200),
        ("require all Denied", 403),
        ("Require local", 200),
        ("Require ip 127.0.0.1", 200),
        ("Require ip 10 192.168.1 127.0", 200),
        ("Require ip 127.0.0.0/255.0.0.0", 200),
        ("Require ip 127.1.0.0/16 ::1 2001:db8::/32", 403),
        ("Require ip 10.0.0.1\nRequire ip 127.0.0.1", 200),
        ("Require method POST PUT", 403),
        ("Require method HEAD", 200),
        ("Require env T_A", 403),
        ("SetEnvIf Remote_Addr ^127 T_A\nRequire env T_B T_A", 200),
        ("SetEnv T_A 1\nRequire env T_A", 403),
        ("Require expr %{REQUEST_URI} =~ /txt$/", 200),
        ("Require expr \"%{REQUEST_METHOD} == 'POST'\"", 403),
        ("<RequireAll>\nRequire all granted\nRequire not ip 127\n</RequireAll>", 403),
        ("<RequireAll>\nRequire all granted\nRequire not ip 10\n</RequireAll>", 200),
        ("<RequireAll>\nRequire not ip 10\n</RequireAll>", 403),
        ("<RequireAny>\nRequire ip 10\nRequire local\n</RequireAny>", 200),
        (
            "<RequireAll>\nRequire local\n<RequireNone>\n"
            "Require ip 10\nRequire ip 127\n</RequireNone>\n</RequireAll>",
            403,
        ),
        ("Deny from all", 403),
        ("deny FROM 127.0.0.1", 403),
        ("Deny from 10.0.0.0/8 192.168", 200),
        ("Deny from all\nAllow from 127.0.0.1", 200),
        ("Deny from all\nAllow from localhost", 200),
        ("Order Allow,Deny", 403),
        ("Order Allow,Deny\nAllow from all", 200),
        ("Order allow,deny\nAllow from all\nDeny from 127", 403),
        ("Order mutual-failure\nAllow from 127\nDeny from 10", 200),
        ("Deny from env=!T_A", 403),
        ("Deny from 10.1.* 10.2.0.1, 10.3.0.1-10.3.0.9", 200),
        ("Deny from 10.2.0.1, 127.0.0.1", 403),
        ("<IfModule mod_dir.c>\n<IfModule !mod_absent.c>\nAllow from all", 200),
        ("<IfModule mod_dir.c>\nDeny from all", 403),
        ("Allow from all\nRequire all denied", 403),
        ("Allow from all\nRequire all denied\nSatisfy Any", 200),
        ("Deny from all\nSatisfy Any", 200),
        ("Deny from all\nRequire all denied\nSatisfy Any", 403),
        ("<IfModule mod_authz_core.c>\nRequire all denied\n</IfModule>", 403),
        ("<IfModule !authz_core_module>\nDeny from all\n</IfModule>", 200),
        ("<IfModule mod_absent.c>\nNonsense\nDeny from all\n</IfModule>", 200),
        ("<ifmodule !mod_absent.c>\nDeny from all\n</IFMODULE>", 403),
        ("<IfVersion >= 2.4>\nDeny from all\n</IfVersion>", 403),
        ("<IfVersion < 2.3>\nDeny from all\n</IfVersion>", 200),
        ("<IfVersion ~ ^2\\.4>\nDeny from all\n</IfVersion>", 403),
        ("<IfDefine X>\nDeny from all\n</IfDefine>", 200),
        ("<IfDefine !X>\nDeny from all\n</IfDefine>", 403),
        ("# Allow \\\nDeny from all", 200),
        ("\r\n\tDeny \\\r\n  from 'all'\r\n", 403),
    ],
)
def test_a_file_for_a_local_client(both, text, status):
    case("", text, Ask("a.txt", status)).check(both)


@pytest.mark.parametrize(
    "expression, holds",
    [
        ("true && !false", True),
        ("false or not (true and false)", True),
        ("true || false && false", True),
        ("%{HTTP_HOST} == 'example.test'", True),
        ("req('X-A') != 'Ab' || %{HTTP:X-A} != 'Ab'", False),
        ("tolower(%{req:X-A}) . 'c' == 'abc' && toupper('a') = 'A'", True),
        ("%{QUERY_STRING} =~ /^N=(\\d+)/i && $1 -gt 9 && $1 < '9'", True),
        ("%{REQUEST_URI} !~ m#/a\\.txt$#", False),
        ("%{REQUEST_METHOD} in {'POST', 'GET'}", True),
        ("'x%{SERVER_PORT}' -in {'x443'}", False),
        ("-R '127.0.0.0/8' && !(%{REMOTE_ADDR} -ipmatch '10.0.0.0/8')", True),
        ("%{REQUEST_URI} -strmatch '*.t?t' && 'AB' -strcmatch '[a-c]b'", True),
        ("%{REQUEST_URI} -fnmatch '/*.txt'", False),
        ("-f %{REQUEST_FILENAME} && -s %{REQUEST_FILENAME}", True),
        ("-d %{DOCUMENT_ROOT} && ! -e '%{DOCUMENT_ROOT}/gone'", True),
        ("-z %{HTTP:X-B} && -n %{HTTP:X-A} && ! -T 'Off'", True),
        ("%{HTTPS} == 'off' && %{REQUEST_SCHEME} == 'http'", True),
        ("%{TIME_YEAR} -ge 2020 && 3 ne 4", True),
        ("unescape('a%20b') == 'a b' && escape('a b') == 'a%20b'", True),
    ],
)
def test_expressions(both, expression, holds):
    text = f'<If "{expression}">\nRequire all denied\n</If>'
    ask = Ask("a.txt?n=10", 403 if holds else 200, headers={"X-A": "Ab"})
    case("", text, ask).check(both)


@each_of(
    case(
        "an inner Require replaces the outer",
        "Require all denied",
        SHUT,
        Ask("sub/a.txt", 200),
        sub="Require all granted",
    ),
    case(
        "Require does not lift Deny",
        "Deny from all",
        Ask("sub/a.txt", 403),
        sub="Require all granted",
    ),
    case(
        "any of the old directives replaces all of them",
        "Deny from all",
        Ask("sub/a.txt", 200),
        sub="Deny from 10",
    ),
    case(
        "Files",
        '<Files "a.txt">\nRequire all denied\n</Files>\n'
        "<Files [!c]*.ph?>\nDeny from all\n</Files>",
        SHUT,
        Ask("sub/a.txt", 403),
        Ask("a.txt/x", 403),
        Ask("p.php/x.jpg", 403),
        Ask("gone.php", 403),
        Ask("b.html", 200),
    ),
    case(
        "FilesMatch",
        "Require all denied\n"
        '<FilesMatch "(?i)\\.(CSS|html)$">\nRequire all granted\n</FilesMatch>\n'
        '<Files ~ "^b">\nRequire all denied\n</Files>',
        SHUT,
        Ask("c.css", 200),
        Ask("b.html", 403),
        Ask("p.php/c.css", 403),
    ),
    case(
        "an outer Files comes after an inner directory",
        "<Files a.txt>\nRequire all denied\n</Files>",
        Ask("sub/a.txt", 403),
        sub="Require all granted",
    ),
    case(
        "a refused index",
        "<Files index.php>\nRequire all denied\n</Files>",
        Ask("", 200),
        Ask("sub/", 403),
        files="index.php index.html sub/index.php",
    ),
    case(
        "a rewrite and a fallback to a refused file",
        "RewriteEngine On\nRewriteRule ^x sub/a.txt\nFallbackResource @/sub/p.php",
        Ask("x", 403),
        Ask("gone", 403),
        sub="Require all denied",
    ),
    case(
        "Limit",
        "<Limit GET PUT>\nRequire all denied\n</Limit>",
        Ask("p.php", 403),
        Ask("p.php", 403, "HEAD"),
        Ask("p.php", 200, "POST"),
    ),
    case(
        "LimitExcept",
        "<LimitExcept GET>\nOrder allow,deny\nDeny from all\n</LimitExcept>",
        Ask("p.php", 200),
        Ask("p.php", 403, "POST"),
    ),
    case(
        "a robot",
        "BrowserMatchNoCase ^badbot T_BAD\nDeny from env=T_BAD",
        OPEN,
        Ask("a.txt", 403, headers=ROBOT),
        OPEN,
    ),
    case(
        "ElseIf and Else",
        "<If \"%{QUERY_STRING} == 'a'\">\nSetEnv T_A if\n</If>\n"
        '<ElseIf "%{QUERY_STRING} =~ /a/">\nRequire all denied\n</ElseIf>\n'
        "<Else>\nSetEnv T_A else\n</Else>",
        Ask("p.php?a", 200),
        Ask("p.php?aa", 403),
        Ask("p.php?b", 200),
    ),
    case(
        "LimitRequestBody",
        "LimitRequestBody 4",
        Ask("a.txt", 413, body=b"12345"),
        Ask("p.php", 200, "POST", body=b"1234"),
    ),
)
def test_sections(both, each):
    each.check(both)


ADA, BOB = basic("ada", "right"), basic("bob", "right")
PASSWORD = """
AuthType Basic
AuthName "Staff only"
AuthUserFile <root>/../users
AuthGroupFile <root>/../groups
"""


@pytest.fixture(scope="module")
def users(both):
    both.site.write(
        "../users", htpasswd("ada", "right") + htpasswd("bob", "right", "-m")
    )
    both.site.write("../groups", "# Who is who\nadmins: eve ada\nguests: bob\n")


@each_of(
    case(
        "valid-user",
        PASSWORD + "Require valid-user",
        *(Ask(target, 401) for target in ("a.txt", "gone", "", "@", "sub/p.php/x")),
        Ask("a.txt", 401, headers=basic("ada", "wrong")),
        Ask("a.txt", 401, headers=basic("eve", "right")),
        Ask("a.txt", 200, headers=ADA),
        Ask("p.php", 200, headers=BOB),
        Ask("a.txt", 401),
    ),
    case(
        "user",
        PASSWORD + "Require user eve bob",
        Ask("a.txt", 401, headers=ADA),
        Ask("a.txt", 200, headers=BOB),
    ),
    case(
        "group",
        PASSWORD + "Require group admins\nAuthzSendForbiddenOnFailure On",
        Ask("a.txt", 200, headers=ADA),
        Ask("a.txt", 403, headers=BOB),
    ),
    case(
        "all but one",
        PASSWORD
        + "<RequireAll>\nRequire valid-user\nRequire not user bob\n</RequireAll>",
        Ask("a.txt", 200, headers=ADA),
        Ask("a.txt", 401, headers=BOB),
    ),
    case("an address instead", PASSWORD + "Require valid-user\nRequire local", OPEN),
    case(
        "an address as well",
        PASSWORD + "<RequireAll>\nRequire valid-user\nRequire ip 10\n</RequireAll>",
        Ask("a.txt", 403, headers=ADA),
    ),
    case(
        "Satisfy Any",
        PASSWORD + "Require valid-user\nSetEnvIf Request_URI css$ T_A\n"
        "Deny from all\nAllow from env=T_A\nSatisfy Any",
        Ask("c.css", 200),
        Ask("a.txt", 401),
        Ask("a.txt", 200, headers=ADA),
    ),
    case(
        "only for an index",
        PASSWORD + "<Files index.html>\nRequire valid-user\n</Files>",
        OPEN,
        Ask("index.html", 401),
        Ask("", 200, headers=ADA),
        files="index.html",
    ),
    case(
        "behind a rewrite",
        "RewriteEngine On\nRewriteRule ^x sub/a.txt",
        Ask("x", 401),
        Ask("x", 200, headers=ADA),
        sub=PASSWORD + "Require valid-user",
    ),
    case(
        "with an error document",
        "ErrorDocument 401 @/b.html",
        Ask("sub/a.txt", 401),
        Ask("sub/a.txt", 401, headers=basic("ada", "wrong")),
        sub=PASSWORD + "Require valid-user",
    ),
    case("without a type", "Require valid-user", Ask("a.txt", 500)),
    case(
        "without its file",
        PASSWORD + "AuthUserFile /nowhere/users\nRequire valid-user",
        Ask("a.txt", 401),
        Ask("a.txt", 500, headers=ADA),
    ),
)
def test_passwords(both, users, each):
    each.check(both)


@pytest.mark.parametrize(
    "options, status",
    [("-FollowSymLinks", 403), ("None", 403), ("SymLinksIfOwnerMatch", 200)],
)
def test_options_for_links(both, options, status):
    directory = both.new_directory({".htaccess": f"Options {options}", "a.txt": "a"})
    os.symlink("a.txt", both.site.root / directory[1:] / "link.txt")
    both.site.give_to_worker()

    both.check(directory, Ask("link.txt", status))
    both.check(directory, OPEN)
