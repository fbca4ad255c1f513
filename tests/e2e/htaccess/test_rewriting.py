"""Rewrites and redirects, against Apache."""

import pytest

from tests.e2e.htaccess.cases import case, each_of
from tests.e2e.htaccess.comparison import Ask
from tests.harness import htaccess

pytestmark = pytest.mark.xdist_group("apache")

ON = "RewriteEngine On\n"


@pytest.mark.parametrize(
    "rules, target, status",
    [
        ("RewriteRule ^x$ a.txt", "x", 200),
        ("RewriteRule ^x$ a.txt", "X", 404),
        ("RewriteRule ^x$ a.txt [nocase]", "X", 200),
        ("RewriteRule ^x$ @/sub/a.txt", "x", 200),
        ("RewriteRule ^x$ %{DOCUMENT_ROOT}@/sub/a.txt", "x", 200),
        ("RewriteRule ^x$ ../gone", "x", 404),
        ("RewriteRule ^x$ @/a.txt [R=301L]", "x", 301),
        ("RewriteCond %{HTTP_HOST) ^%\nRewriteRule ^x$ a.txt", "x", 200),
        ("RewriteRule ^x$ sub", "x?a=1", 301),
        ("RewriteRule !\\.php p.php", "sub/a.txt", 200),
        ('RewriteRule "^x y$" "p.php?a=b" "[L]" # A comment', "x%20y", 200),
        ("RewriteRule ^x\\ y$ p.php?a=\\$1\\%1", "x%20y", 200),
        ("RewriteRule ^x/(.*) p.php/$1", "x/y/z?a=1", 200),
        ("RewriteRule ^x/(.*) p.php/$1", "x/%2541", 200),
        ("RewriteRule ^x/(\\w+)/(\\w+) p.php?$2=$1&all=$0", "x/y/z?a=1", 200),
        ("RewriteRule ^x p.php?b=2 [QSA]", "x?a=1", 200),
        ("RewriteRule ^x p.php?b=2 [QSA]", "x", 200),
        ("RewriteRule ^x p.php [QSD]", "x?a=1", 200),
        ("RewriteRule ^x p.php?", "x?a=1", 200),
        ("RewriteRule ^x p.php? [QSA]", "x?a=1", 200),
        ("RewriteRule ^p.php$ p.php?b=2", "p.php?a=1", 200),
        ("RewriteRule ^x/(.*) p.php?a=$1", "x/b%26c=d", 200),
        ("RewriteRule ^x/(.*) p.php?a=$1", "x/b%20c", 403),
        ("RewriteRule ^x/(.*) p.php?a=$1", "x/b%3fc", 200),
        ("RewriteRule ^x/(.*) p.php/$1", "x/b%3fc", 403),
        ("RewriteRule ^x/(.*) p.php/$1 [UnsafeAllow3F]", "x/b%3fc", 200),
        ("RewriteRule ^x/(.*) p.php?a=$1 [B]", "x/b%20c%26/%c3%a4.", 200),
        ("RewriteRule ^x/(.*) p.php?a=$1 [B,BNP,BNE=/]", "x/b%20c/d", 200),
        ("RewriteRule ^x/(.*) p.php?a=$1 [B=&]", "x/b%26c/d", 200),
        ("RewriteRule ^x/(.*) p.php?a=$1 [BCTLS]", "x/b%20c%26d", 200),
        ("RewriteRule ^x y\nRewriteRule ^y p.php?a=$0", "x", 200),
        ("RewriteRule ^x y\nRewriteRule ^y.* p.php?a=$0", "x/more", 200),
        ("RewriteRule ^x y [DPI]\nRewriteRule ^y.* p.php?a=$0", "x/more", 200),
        ("RewriteRule ^x a.txt [L]\nRewriteRule ^a.txt b.html", "x", 200),
        ("RewriteRule ^x a.txt [END]\nRewriteRule ^a.txt b.html", "x", 200),
        ("RewriteRule ^x a.txt [PT]", "x", 200),
        (
            "RewriteRule ^x - [S=1]\nRewriteRule ^x a.txt\nRewriteRule ^x b.html",
            "x",
            200,
        ),
        ("RewriteRule ^y - [C]\nRewriteRule ^x a.txt\nRewriteRule ^x b.html", "x", 200),
        ("RewriteRule ^x - [C]\nRewriteRule ^x a.txt\nRewriteRule ^x b.html", "x", 200),
        ("RewriteRule (.*)_(.*) $1-$2 [N]\nRewriteRule ^x.* p.php?$0", "x_y_z", 200),
        ("RewriteRule ^x x [N=5]", "x", 500),
        ("RewriteRule (.*) x$1", "x", 500),
        ("RewriteRule ^a - [F]", "a.txt", 403),
        ("RewriteRule ^a b.html [G]", "a.txt", 410),
        ("RewriteRule ^a - [R=404,L]", "a.txt", 404),
        ("RewriteRule ^x http://127.0.0.1:1/ [P]", "x", 403),
        ("RewriteRule ^x @/y [R]", "x?a=%20", 302),
        ("RewriteRule ^x/(.*) @/$1?b=$1 [R=301,L,QSA]", "x/c%20%c3%a4?a=%20", 301),
        ("RewriteRule ^x @/y#z [R=permanent]", "x", 301),
        ("RewriteRule ^x @/y\\%20#z [R=307,NE]", "x", 307),
        ("RewriteRule ^x(.*) https://other.test$1", "x/y?a=1", 302),
        ("RewriteRule ^x https://%{HTTP_HOST}%{REQUEST_URI} [R=308,L]", "x/y?a", 308),
        ("RewriteRule ^x http://example.test@/a.txt", "x", 200),
        ("RewriteBase /base\nRewriteRule ^x y [R=seeother]", "x", 303),
        ("RewriteBase @/sub/\nRewriteRule ^x a.txt", "x", 200),
        ("RewriteRule ^p - [E=T_A:1,E=T_B:%{ENV:T_A}$0,E=T_C,E=!T_A]", "p.php", 200),
        ("RewriteRule ^x y [E=T_A:1,L]\nRewriteRule ^y p.php [E=T_B:2]", "x?a=1", 200),
        ("RewriteRule ^a - [T=text/x-other]", "a.txt", 200),
        ("RewriteRule ^x a.txt [CO=a:b:.example.test:0:/p:secure:1:Lax]", "x", 200),
        ("RewriteRule ^$ p.php", "", 200),
        ("RewriteRule ^ p.php [L]", "@", 301),
        (
            "RewriteRule ^p - [E=T_A:%{THE_REQUEST}|%{SERVER_PROTOCOL}]",
            "p.php?%41",
            200,
        ),
        (
            "RewriteRule ^p - [E=T_A:%{SERVER_NAME}:%{SERVER_PORT}%{HTTPS}]",
            "p.php",
            200,
        ),
        ("RewriteRule ^p - [E=T_A:%{REQUEST_FILENAME}|%{PATH_INFO}]", "p.php/x", 200),
        ("RewriteRule ^p - [E=T_A:%{REMOTE_ADDR}%{IS_SUBREQ}%{NOTHING}]", "p.php", 200),
        ("RewriteEngine Off\nRewriteRule ^ - [F]", "a.txt", 200),
        ("Options -FollowSymLinks", "a.txt", 403),
        ("<Files a.txt>\nRewriteRule /a.txt$ - [F]\n</Files>", "sub/a.txt", 403),
        ('<If "true">\nRewriteRule ^ https://other.test/ [R]\n</If>', "a.txt", 302),
    ],
)
def test_rules(both, rules, target, status):
    case("", ON + rules, Ask(target, status)).check(both)


@pytest.mark.parametrize(
    "conditions, holds",
    [
        (["%{QUERY_STRING} ^n=(\\d+)$"], True),
        (["%{QUERY_STRING} ^n=(\\d+)$", "%1 -gt9", "%1 -le10", "%1 -ne3"], True),
        (["%{QUERY_STRING} !^n="], False),
        (["%{HTTP:X-A} ^AB$ [NC]"], True),
        (["%{HTTP:X-A} =Ab [NV]"], True),
        (["%{HTTP:X-A} =ab"], False),
        (["%{HTTP:X-A} =ab [NC]"], True),
        (['%{HTTP:X-B} =""'], True),
        (["%{HTTP_USER_AGENT} ^Agent", "%{HTTP_COOKIE} !a="], True),
        (["b <aa", "b >=a", "b <=b"], True),
        (["a =b [OR]", "a =a [OR]", "a =c", "b =b"], True),
        (["a =b [OR]", "a =c"], False),
        (["a =a [OR]", "a =c", "b =c"], False),
        (["a =b [OR]"], True),
        (["%{REQUEST_FILENAME} -f"], False),
        (["%{REQUEST_FILENAME}.txt -f", "%{REQUEST_FILENAME}.txt -s"], True),
        (["%{REQUEST_FILENAME}.txt -l [OR]", "%{REQUEST_FILENAME}.txt -x"], False),
        (["%{DOCUMENT_ROOT}@/sub/ -d", "%{DOCUMENT_ROOT}@/sub/../a.txt -F"], True),
        (["%{DOCUMENT_ROOT}@/a.txt/ -f"], False),
        (["%{REQUEST_METHOD}:$0 ^GET:a$", "%{TIME} >20200101000000"], True),
        (["expr \"%{QUERY_STRING} =~ /=(.)/ && ! -z req('X-A')\""], True),
    ],
)
def test_conditions(both, conditions, holds):
    lines = "".join(f"RewriteCond {each}\n" for each in conditions)
    headers = {"X-A": "Ab", "User-Agent": "Agent"}
    ask = Ask("a?n=10", 200 if holds else 404, headers=headers)
    case("", f"{ON}{lines}RewriteRule ^a$ p.php?%1", ask).check(both)


OUTER = ON + "RewriteRule a.txt$ @/b.html [L]\n"


@each_of(
    case("rules reach below", OUTER, Ask("sub/a.txt", 200), sub="Header set X-A 1"),
    case("inner rules hide them", OUTER, Ask("sub/a.txt", 200), sub=ON),
    case(
        "the engine stays on",
        OUTER,
        Ask("sub/x", 200),
        sub="RewriteRule ^x p.php",
    ),
    case(
        "Inherit",
        OUTER,
        Ask("sub/a.txt", 200),
        Ask("sub/xa.txt", 200),
        sub="RewriteOptions Inherit\nRewriteRule ^x p.php [L]",
    ),
    case(
        "InheritBefore",
        OUTER,
        Ask("sub/xa.txt", 200),
        sub="RewriteOptions InheritBefore\nRewriteRule ^x p.php [L]",
    ),
    case(
        "InheritDown",
        ON + "RewriteOptions InheritDown\nRewriteRule txt$ - [F]",
        Ask("sub/a.txt", 403),
        sub=ON,
    ),
    case(
        "an index is rewritten too",
        ON + "RewriteRule ^index.html p.php\nRewriteRule ^sub/index b.html [NS]",
        Ask("?a=1", 200),
        Ask("sub/", 200),
        files="index.html sub/index.html",
    ),
    case(
        "Redirect",
        "Redirect @/old https://other.test/new\nRedirect 301 @/dir/ /to/\n"
        "RedirectPermanent @/p.php /a?b\nRedirectTemp @/t /\nRedirect gone @/a.txt\n"
        "Redirect 403 @/sub",
        Ask("old", 302),
        Ask("old/x%20%3f?a=1", 302),
        Ask("older", 404),
        Ask("dir/x", 301),
        Ask("dir", 404),
        Ask("p.php?c", 301),
        Ask("t", 302),
        Ask("a.txt", 410),
        Ask("sub/a.txt", 403),
    ),
    case(
        "RedirectMatch",
        "RedirectMatch 404 /\\.git\nRedirectMatch ^@/x/(.*) /y/$1?a=1#top\n"
        "RedirectMatch seeother (\\w+)\\.css$ https://other.test/$1",
        Ask(".git/config", 404),
        Ask("x/a%20b?c", 302),
        Ask("c.css?v=1", 303),
    ),
    case(
        "a Redirect for a section",
        "<Files a.txt>\nRedirect 404\n</Files>\n"
        '<If "%{QUERY_STRING} == \'go\'">\nRedirect 301 "/to%{REQUEST_URI}"\n</If>',
        Ask("a.txt", 404),
        Ask("b.html?go", 301),
    ),
    case(
        "an inner Redirect comes first, and any wins over a rewrite",
        ON + "RewriteRule ^ p.php\nRedirect @/sub /outer",
        Ask("sub/x", 302),
        Ask("sub/y", 302),
        sub="Redirect @/sub/x /inner",
    ),
)
def test_directories_and_redirects(both, each):
    each.check(both)


TARGETS = ["", "a.txt", "orders/7?page=2", "a%20b/%c3%a4", "gone.php", "p.php/x"]
TOKEN = {"Authorization": "Bearer 1", "X-XSRF-Token": "2"}


@each_of(
    case(
        "WordPress",
        htaccess.WORDPRESS.replace("Base /", "Base @/").replace(" /index", " @/index"),
        *(Ask(target, 200) for target in [*TARGETS, "index.php/x", "post/"]),
        Ask("a.txt/x", 404),
        Ask("sub", 301),
        files="index.php",
    ),
    case(
        "Laravel",
        htaccess.LARAVEL,
        *(Ask(target, 200) for target in TARGETS),
        Ask("orders", 200, "POST", TOKEN, b"a=1"),
        Ask("orders/?a=1", 301),
        Ask("sub", 301),
        Ask("sub/", 403),
        files="index.php",
    ),
    case(
        "Symfony",
        htaccess.SYMFONY,
        *(Ask(target, 200) for target in [*TARGETS, "sub/"]),
        Ask("orders", 200, headers=TOKEN),
        Ask("index.php", 301),
        Ask("index.php/orders?a=1", 301),
        files="index.php",
    ),
    case(
        "a project whose root is not public",
        ON + "RewriteRule ^(.*)$ sub/$1 [L]",
        *(Ask(target, 200) for target in ["", "a.txt", "b.html", "orders/7"]),
        sub=htaccess.LARAVEL,
        files="sub/index.php",
    ),
)
def test_frameworks(both, each):
    each.check(both)
