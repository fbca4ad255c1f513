"""Headers, types, variables, indexes and error documents, against Apache."""

import pytest

from tests.e2e.htaccess.cases import case, each_of
from tests.e2e.htaccess.comparison import Ask

pytestmark = pytest.mark.xdist_group("apache")

FILE, SCRIPT, MISSING = Ask("a.txt", 200), Ask("p.php", 200), Ask("gone", 404)
WITH_HEADERS = Ask("p.php?header[]=X-A:%20one,%20two&header[]=X-B:%20aXa", 200)


@pytest.mark.parametrize(
    "text",
    [
        'Header set X-A "three four"',
        "Header onsuccess set X-A: 100%%",
        "Header always set X-C 1",
        "Header append X-A two\nHeader merge X-A one\nHeader merge X-A three",
        "Header add X-A three",
        "Header setifempty X-A three",
        "Header unset x-a",
        "Header edit X-B a(.) $1$1",
        "Header edit* X-B a o",
        "Header set X-C 1\nHeader unset X-C\nHeader always set X-C 2",
        "SetEnv T_A 7\nHeader set X-C <%{T_A}e> env=T_A\nHeader set X-D 1 env=!T_A",
        'Header set X-C 1 "expr=%{CONTENT_TYPE} =~ m#text/plain#"',
        'Header always set X-C 1 "expr=%{REQUEST_STATUS} == 404"',
        "Header set X-C 1 \"expr=-n resp('X-B')\"",
        'Header set X-C "expr=%{tolower:%{REQUEST_METHOD}}"',
        "Header append Vary X-E",
        '<FilesMatch "\\.txt$">\nHeader set Cache-Control "max-age=5"\n</FilesMatch>',
        "FileETag None",
        "ExpiresDefault A60",
        "ExpiresActive On\nExpiresDefault A60",
        'ExpiresActive on\nExpiresDefault "access plus 1 year 2 months 1 week 3 mins"',
        'ExpiresActive On\nExpiresDefault A1\nExpiresByType text/* "now 2 hours"',
        "ExpiresActive On\nExpiresByType application/json A9",
        "ExpiresActive On\nExpiresDefault A9\nHeader append Cache-Control public",
        "AddType text/x-other .TXT css",
        "AddType text/x-other .txt\nRemoveType .txt\nForceType image/png\n"
        "<Files *.php>\nForceType None\n</Files>",
        "AddCharset UTF-8 .txt",
        "AddDefaultCharset utf-8",
        "AddEncoding gzip .txt",
        "SetEnv T_A 'one two'\nSetEnv T_B\nSetEnv T_C 3\nUnsetEnv T_C",
        "SetEnvIf Request_URI (\\w)\\.php T_A=$1 T_B T_C=3 !T_C",
        "SetEnvIfNoCase Host ^EXAMPLE T_A\nSetEnvIf T_A 1 T_B\nSetEnvIf X-None ^$ T_C",
        "SetEnvIf ^Ho.t$ (.+) T_A=$1\nSetEnvIf Request_Method POST T_B",
        'SetEnvIfExpr "%{REQUEST_URI} =~ /(p)\\./" T_A=$1',
        "RequestHeader set T-A 1\nRequestHeader append T-A 2",
        "php_value precision 5\nphp_flag html_errors Off\nphp_value user_agent 'a b'",
        "<IfModule mod_php.c>\nphp_value precision 5\n</IfModule>",
        "<IfModule mod_php5.c>\nphp_value precision 5\n</IfModule>",
        "AddOutputFilterByType DEFLATE text/plain\nServerSignature Off",
    ],
)
def test_a_file_a_script_and_an_error(both, text):
    case("", text, FILE, WITH_HEADERS, Ask("p.php?status=404", 404), MISSING).check(
        both
    )


@each_of(
    case(
        "inner directories come later",
        "Header set X-A outer\nSetEnv T_A outer\nphp_value precision 5\n"
        "ExpiresActive On\nExpiresDefault A9",
        Ask("sub/p.php", 200),
        SCRIPT,
        sub="Header append X-A inner\nSetEnv T_A inner\nphp_value precision 6\n"
        "ExpiresActive Off",
    ),
    case(
        "a script's own Expires",
        "ExpiresActive On\nExpiresDefault A9",
        Ask("p.php?header[]=Expires:%200", 200),
        Ask("p.php?header[]=Cache-Control:%20private", 200),
    ),
    case(
        "a compressed copy",
        "RewriteEngine On\nRewriteCond %{HTTP:Accept-Encoding} gzip\n"
        "RewriteCond %{REQUEST_FILENAME}.gz -s\nRewriteRule (.*\\.css)$ $1.gz\n"
        "RewriteRule \\.css\\.gz$ - [T=text/css,E=no-gzip:1]\n"
        "<Files *.gz>\nHeader set Content-Encoding gzip\n</Files>",
        Ask("c.css", 200),
        Ask("c.css", 200, headers={"Accept-Encoding": "gzip"}),
        files="c.css.gz",
    ),
    case(
        "each extension counts",
        "RemoveType .gz\nAddEncoding gzip .gz",
        Ask("c.css.gz", 200),
        files="c.css.gz",
    ),
    case(
        "DirectoryIndex",
        "Options -Indexes\nDirectoryIndex gone.html b.html\nDirectoryIndex p.php",
        Ask("", 200),
        Ask("sub/?a=1", 200),
        Ask("other/", 403),
        files="index.php other/index.html",
    ),
    case(
        "an index elsewhere, or none",
        "Options -Indexes\nDirectoryIndex @/p.php",
        Ask("other/", 200),
        Ask("sub/", 403),
        sub="DirectoryIndex disabled",
        files="other/index.html sub/index.html",
    ),
    case("DirectorySlash", "Options -Indexes\nDirectorySlash Off", Ask("sub", 403)),
    case(
        "FallbackResource",
        "FallbackResource @/p.php",
        FILE,
        Ask("x/y?a=1", 200),
        Ask("gone.php", 404),
        Ask("sub/x", 404),
        sub="FallbackResource disabled",
    ),
    case("a relative fallback", "FallbackResource a.txt", Ask("sub/x", 200)),
    case("AcceptPathInfo", "AcceptPathInfo Off", SCRIPT, Ask("p.php/x", 404)),
    case(
        "an error's file",
        "ErrorDocument 404 @/b.html\nHeader set X-A 1",
        MISSING,
        Ask("gone.php", 404, "POST", body=b"a"),
        Ask("gone", 404, headers={"Range": "bytes=0-1"}),
        Ask("p.php?status=404", 404),
    ),
    case(
        "an error's script",
        "ErrorDocument 404 @/p.php\nErrorDocument 403 @/p.php?status=200\nSetEnv T_A 1",
        Ask("gone?a=1", 404),
        Ask("gone", 404, "POST", body=b"a"),
        Ask("sub/a.txt", 200),
        sub="Require all denied",
    ),
    case(
        "an error's text or URL",
        'ErrorDocument 404 "Not here: %{REQUEST_METHOD}"',
        MISSING,
        Ask("sub/gone", 302),
        sub="ErrorDocument 404 https://other.test/",
    ),
    case(
        "an error document that is refused, missing or revoked",
        "ErrorDocument 403 @/sub/a.txt\nErrorDocument 404 @/nothing\n"
        "ErrorDocument 410 Gone\n<Files x>\nRedirect gone\nErrorDocument 410 default\n"
        "</Files>",
        Ask("sub/p.php", 403),
        MISSING,
        Ask("x", 410),
        sub="Require all denied",
    ),
)
def test_files_and_error_documents(both, each):
    each.check(both)
