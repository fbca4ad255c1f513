"""Where Velocity is stricter than Apache, and what bounds a .htaccess."""

import os

import pytest

from tests.e2e.htaccess.comparison import PROBE
from tests.harness import IS_ROOT, Site, Velocity, wait_until
from tests.harness.checking import check
from tests.harness.passwords import basic, htpasswd

pytestmark = pytest.mark.xdist_group("htaccess-safety")

ON = "RewriteEngine On\n"
PASSWORD = "AuthType Basic\nAuthName A\nAuthUserFile {}\nRequire valid-user\n"


@pytest.fixture(scope="module")
def shared():
    settings = {"php.adminValues": {"precision": "7"}, "env": {"SECRET": "hidden"}}
    with Site() as site, Velocity(
        site.root, settings=settings, expected_errors=["500"], token="t" * 32
    ) as server:
        yield site, server


@pytest.fixture
def folder(shared, request):
    """Writes a .htaccess into a new directory, and gives a function that asks there."""
    site, server = shared
    name = f"f{abs(hash(request.node.name))}"

    def make(text):
        site.write(f"{name}/.htaccess", text)
        site.write(f"{name}/a.txt", "plain")
        site.write(f"{name}/a.html", "<?php secret();")
        site.write(f"{name}/p.php", PROBE)
        return lambda target, headers=(): server.get(f"/{name}/{target}", headers)

    make.path = site.root / name
    return make


@pytest.mark.parametrize(
    "text",
    [
        "php_flag engine off",
        "php_value engine 0",
        "php_admin_flag engine off",
        "<IfModule php_module>\nphp_flag engine Off # Uploads\n</IfModule>",
        "SetHandler none",
        "SetHandler default-handler",
        "<Files *>\nSetHandler Do_Not_Remove\n</Files>",
        "RemoveHandler .php .phtml",
        "RemoveType php",
        "RemoveHandler .php\nAddType 'text/html; charset=utf-8' .php",
        "AddType text/plain .php",
        "AddHandler cgi-script .php .pl\nOptions -ExecCGI",
        "AddType application/x-httpd-php-source .php",
        "<Files *.php>\nForceType text/plain\n</Files>",
        ON + "RewriteRule php - [H=text/plain]",
    ],
)
def test_a_script_is_neither_run_nor_sent_where_php_is_off(folder, text):
    get = folder(text + "\nDirectoryIndex p.php")

    assert [get(target).status for target in ("p.php", "p.php/a.jpg", "")] == [403] * 3
    assert get("a.txt").text == "plain"


@pytest.mark.parametrize(
    "text",
    [
        "AddHandler application/x-httpd-ea-php81 .php .php8 .phtml",
        "RemoveHandler .php\nAddType application/x-httpd-php5 .php",
        "AddHandler fcgid-script .php",
        '<Files *.php>\nSetHandler "proxy:unix:/run/a.sock|fcgi://localhost"\n</Files>',
        "php_flag engine off\n<Files p.php>\nphp_flag engine on\n</Files>",
    ],
)
def test_a_hosting_panels_name_for_php_runs_it_here(folder, text):
    get = folder(text)

    assert get("p.php").json()["SCRIPT_NAME"].endswith("/p.php")
    assert get("a.txt").status == 200


@pytest.mark.parametrize(
    "text",
    [
        "AddType 'text/html; charset=UTF-8' html php",
        "<FilesMatch \\.(html|php)$>\nForceType text/html;charset=UTF-8\n</FilesMatch>",
    ],
)
def test_a_charset_for_pages_leaves_php_on(folder, text):
    assert folder(text)("p.php").json()["SCRIPT_NAME"].endswith("/p.php")


@pytest.mark.parametrize(
    "text", ["AddHandler application/x-httpd-php .html", "AddHandler cgi-script .html"]
)
def test_the_source_of_what_apache_would_run_is_not_sent(folder, text):
    assert folder(text)("a.html").status == 403


@pytest.mark.parametrize(
    "text, cause",
    [
        ("Require ldap-group staff", "ldap-group is unknown"),
        ("Require host example.org", "names are not looked up"),
        ("Require not ip 10", "no effect outside <RequireAll>"),
        ("Require all denied # Private", "granted or denied"),
        ("Requrie all denied", "not supported"),
        ("Deny from robots.example", "names are not looked up"),
        ("\N{ZERO WIDTH SPACE}Deny from 10", "not supported"),
        ("\x1b[1mDeny from 10", "not supported"),
        ("Order deny, allow", "too many arguments"),
        ("AuthType Digest", "only Basic"),
        ("AuthLDAPURL ldap://directory", "not supported"),
        ("RewriteRule ( - [F]", "its expression is wrong"),
        ("RewriteRule ^ - [F,Z]", "the flag z is unknown"),
        ("RewriteCond ${banned:$1} 1", "no RewriteMap"),
        ("<Location /a>\nDeny from all\n</Location>", "not supported in a .htaccess"),
        ("<If \"md5('a') == 'b'\">\nDeny from all\n</If>", "md5 is unknown"),
        ("<Files a.txt>", "is not closed"),
        ("<IfModule mod_absent.c>\nDeny from all", "is not closed"),
        ("</Files>", "closes no such section"),
    ],
)
def test_a_restriction_that_is_not_understood_refuses_the_folder(folder, text, cause):
    get = folder(f"# Two lines come first.\n\n{text}\n")
    (folder.path / "sub").mkdir()
    (folder.path / "sub/.htaccess").write_text("Require all granted")

    assert [get(each).status for each in ("a.txt", "p.php", "sub/a")] == [403] * 3
    route = f"--route=/{folder.path.name}/a.txt"
    shown = check(f"--root={folder.path.parent}", route).output
    assert f"because {folder.path}/.htaccess:3: " in shown and cause in shown


def test_the_log_names_the_file_and_the_line(shared, folder):
    get = folder("Header set A 1\nRequire claim role:staff")
    line = f"{folder.path}/.htaccess:2: Require claim role:staff: claim is unknown"

    wait_until(lambda: get("a.txt").status == 403 and line in shared[1].log, "the line")


def test_other_directives_are_skipped_and_check_reports_them(site, serve):
    site.write("a/.htaccess", "XBitHack on\nHeader set A 1\nOptions +MultiViews\n")
    site.write("b/.htaccess", "<Files a>\nRequire nobody\n</Files>")
    site.write("a/a.txt", "plain")

    assert serve().get("/a/a.txt").header("A") == "1"
    checked = check(f"--root={site.root}")
    assert checked.status == 0
    assert f"{site.root}/a/.htaccess:1: XBitHack on: skipped" in checked.log
    assert ":3: Options +MultiViews: +MultiViews is not supported" in checked.log
    assert f"{site.root}/b/ will get 403: {site.root}/b/.htaccess:2: " in checked.log


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfDeny from 127\r\n",
        b"#\rdeny from 127\r",
        "Allow from all".encode("utf-16"),
        b"#" * (1024 * 1024 + 1),
        b"<IfModule a>\n" * 40 + b"</IfModule>\n" * 40,
        b'<If "' + b"(" * 5000 + b'">\nDeny from all\n</If>',
    ],
    ids=["mark", "returns", "utf-16", "large", "nested", "nested expression"],
)
def test_odd_files_open_nothing(folder, content):
    assert folder(content)("a.txt").status == 403


def test_no_break_spaces_from_a_web_page_are_blanks(folder):
    text = "<Files a.txt>\n  Require all denied\n</Files>"
    get = folder(text.replace(" ", "\N{NO-BREAK SPACE}"))

    assert (get("a.txt").status, get("p.php").status) == (403, 200)


@pytest.mark.parametrize("kind", ["unreadable", "directory", "pipe", "foreign link"])
def test_a_file_that_cannot_be_read_refuses_the_folder(shared, folder, kind):
    get = folder("Require all granted")
    path = folder.path / ".htaccess"
    path.chmod(0) if kind == "unreadable" else path.unlink()
    if kind == "directory":
        path.mkdir()
    elif kind == "pipe":
        os.mkfifo(path)
    elif kind == "foreign link":
        path.symlink_to(shared[0].write("../scratch/rules", "Require all granted"))

    assert get("a.txt").status == 403


def test_an_edit_shows_without_a_reload(folder):
    get = folder("Require all granted")
    path = folder.path / ".htaccess"
    assert get("a.txt").status == get("a.txt").status == 200
    before = path.stat()

    path.write_text("Require all denied ")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    wait_until(lambda: get("a.txt").status == 403, "the refusal")
    path.unlink()
    wait_until(lambda: get("a.txt").status == 200, "its end")


@pytest.mark.parametrize(
    "rules, target",
    [
        ("RewriteRule ^(a+)+$ b", "a" * 60 + "!"),
        ("RewriteRule (.*) $1$1 [N]", "x"),
        ("RewriteRule ^ - [N=2000000000]", "x"),
        ("RewriteRule ^ - [E=A:%{ENV:A}%{ENV:A}x,N]", "x"),
        ("RewriteRule ^x x?%{QUERY_STRING}a [QSA,N]", "x"),
        ("RewriteCond $0 !^(a+)+$\nRewriteRule .* - [F]", "a" * 60 + "!"),
    ],
    ids=["backtracking", "path", "time", "variable", "query", "condition"],
)
def test_endless_work_gets_500(folder, rules, target):
    assert folder(ON + rules)(target).status == 500


def test_a_visitors_text_stays_text(folder):
    get = folder(
        f"{ON}RewriteRule ^go/(.*) /$1 [R,NE]\nRewriteRule ^set/(.*) a.txt [E=A:$1,L]\n"
        "Header set X-A %{REDIRECT_A}e\nErrorDocument 404 'No %{REQUEST_URI}'"
    )

    assert get("go/a%0d%0aX-B:%201").status == 400
    assert get("go/%5cother.test").header("Location").startswith("http")
    assert get("set/a%0d%0aX-B:%201").header("X-A") == "a  X-B: 1"
    assert get("%3cb%3e").text.endswith("/&#60;b&#62;")


def test_nothing_outside_the_root_is_in_reach(shared, folder):
    outside = shared[0].write("../scratch/note.txt", "outside")
    get = folder(
        f"{ON}RewriteRule ^full {outside}\nRewriteRule ^up /../scratch/note.txt\n"
        "RewriteRule ^own /Q/status\nRewriteRule ^dot .htaccess\n"
        f"RewriteCond {outside} -f [OR]\n"
        "RewriteCond %{DOCUMENT_ROOT}/../scratch/note.txt -f\nRewriteRule ^ - [G]\n"
        "RewriteRule ^p - [E=T_A:%{ENV:VELOCITY_TOKEN}%{ENV:PATH}]\n"
        "ErrorDocument 403 /../scratch/note.txt"
    )

    answers = [get(target) for target in ("full", "up", "own", "dot", "a.txt")]
    assert [each.status for each in answers] == [404, 400, 404, 403, 200]
    assert not any("outside" in each.text for each in answers)
    assert get("p.php").json()["T_A"] == ""


def test_no_admin_value_and_no_variable_of_the_request_changes(folder):
    get = folder(
        "php_value precision 5\nphp_admin_value user_agent admin\n"
        "php_value allow_url_fopen 0\nSetEnv SCRIPT_NAME /other\n"
        "SetEnv PHP_ADMIN_VALUE precision=3"
    )
    (folder.path / "q.php").write_text("<?php echo ini_get('allow_url_fopen');")

    seen = get("p.php").json()
    assert (seen["precision"], seen["agent"]) == ("7", "")
    assert seen["SCRIPT_NAME"].endswith("/p.php")
    assert get("q.php").text == "1"


def test_a_refused_sibling_is_not_sent_for_its_file(folder):
    get = folder("<Files a.css.gz>\nRequire all denied\n</Files>")
    for name in ("a.css", "b.css"):
        (folder.path / name).write_text("a {}" * 1000)
        (folder.path / f"{name}.gz").write_text("sibling")

    for _ in range(2):
        assert get("a.css", {"Accept-Encoding": "gzip"}).body != b"sibling"
        assert get("b.css", {"Accept-Encoding": "gzip"}).body == b"sibling"


def test_a_relative_password_file_counts_from_the_folder(folder):
    get = folder(PASSWORD.format(".htpasswd"))
    (folder.path / ".htpasswd").write_text(htpasswd("ada", "right"))

    assert get("a.txt", basic("ada", "right")).status == 200
    assert get(".htpasswd", basic("ada", "right")).status == 403


def test_a_script_gets_no_user_whose_password_was_not_checked(folder):
    get = folder(f"<Files login.php>\n{PASSWORD.format('.htpasswd')}</Files>")
    (folder.path / ".htpasswd").write_text(htpasswd("ada", "right"))
    for name in ("login.php", "open.php"):
        (folder.path / name).write_text("<?php echo $_SERVER['REMOTE_USER'] ?? 'none';")

    assert get("login.php", basic("ada", "right")).text == "ada"
    assert get("open.php", basic("ada", "wrong")).text == "none"


def test_an_error_document_is_no_way_round_a_password(folder):
    document = f"ErrorDocument 401 /{folder.path.name}/a.txt"

    answer = folder(PASSWORD.format("users") + document)("a.txt")

    assert answer.status == 401 and "plain" not in answer.text


def test_another_applications_passwords_are_out_of_reach(site, serve):
    for name in ("mine", "other"):
        users = site.write(f"../{name}/users", htpasswd("ada", "right"))
        site.write(f"../mine/public/{name}/.htaccess", PASSWORD.format(users))
        site.write(f"../mine/public/{name}/a.txt", "plain")
        site.write(f"../{name}/public/a.txt", "plain")
    hosts = {
        f"{name}.test": {"root": str(site.directory / name / "public")}
        for name in ("mine", "other")
    }
    server = serve(settings={"hosts": hosts}, expected_errors=["another application"])
    headers = {"Host": "mine.test", **basic("ada", "right")}

    assert server.get("/mine/a.txt", headers).status == 200
    assert server.get("/other/a.txt", headers).status == 500


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a link another owner")
def test_a_link_must_have_its_targets_owner(folder):
    get = folder("Options -FollowSymLinks +SymLinksIfOwnerMatch")
    (folder.path / "link.txt").symlink_to("a.txt")

    assert get("link.txt").status == 403


def test_a_lifetime_can_count_from_the_files_change(folder):
    get = folder('ExpiresActive On\nExpiresDefault "modification plus 1 day"')
    os.utime(folder.path / "a.txt", (4_000_000_000, 4_000_000_000))

    assert get("a.txt").header("Expires") == "Wed, 03 Oct 2096 07:06:40 GMT"
    assert get("p.php").header("Expires") is None
