"""For each preset, a skeleton of its application and what each URL must get.

An answer is a status, "file", "-> LOCATION", or the script that runs, followed by its
PATH_INFO if it has one.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    files: str  # Separated by blanks.
    answers: dict[str, int | str]
    long_request: str
    personal_cookies: list[str]


WORDPRESS = Table(
    files="""
        index.php wp-login.php wp-cron.php xmlrpc.php wp-config.php wp-config.txt
        dump.sql wp-admin/index.php wp-admin/post.php wp-admin/css/a.css
        wp-admin/includes/file.php wp-includes/version.php wp-includes/ms-files.php
        wp-includes/js/tinymce/wp-tinymce.php wp-includes/js/a.js wp-content/debug.log
        wp-content/plugins/shop/ipn.php wp-content/uploads/2026/a.jpg
        wp-content/uploads/2026/a.php wp-content/uploads/kit/index.php
        wp-content/uploads/sites/2/a.php wp-content/uploads/woocommerce_uploads/book.pdf
        wp-content/blogs.dir/2/a.php wp-content/upgrade/a.php forum/wp-login.php
        wp-content/debug.log.1 dump.sql.bz2 wp-content/uploads/2026/b.PHP
    """,
    answers={
        "/": "/index.php",
        "/2026/12/hello/": "/index.php",
        "/2026/wp-tips/": "/index.php",
        "/uploads/a-post-about-them/": "/index.php",
        "/wp-json/wp/v2/posts": "/index.php",
        "/index.php/hello/": "/index.php /hello/",
        "/wp-login.php": "/wp-login.php",
        "/xmlrpc.php": "/xmlrpc.php",
        "/wp-admin": "-> /wp-admin/",
        "/wp-admin/": "/wp-admin/index.php",
        "/wp-includes/js/a.js": "file",
        "/wp-includes/ms-files.php": "/wp-includes/ms-files.php",
        "/wp-includes/js/tinymce/wp-tinymce.php": (
            "/wp-includes/js/tinymce/wp-tinymce.php"
        ),
        "/wp-content/plugins/shop/ipn.php": "/wp-content/plugins/shop/ipn.php",
        "/wp-content/uploads/2026/a.jpg": "file",
        "/forum/wp-login.php": "/forum/wp-login.php",
        # A network's site, "team".
        "/team/": "/index.php",
        "/team/wp-admin": "-> /team/wp-admin/",
        "/team/wp-admin/": "/wp-admin/index.php",
        "/team/wp-admin/post.php?post=1": "/wp-admin/post.php",
        "/team/wp-admin/css/a.css": "file",
        "/team/wp-login.php": "/wp-login.php",
        "/team/wp-content/uploads/2026/a.jpg": "file",
        "/team/wp-content/uploads/2026/a.php": 403,
        "/team/wp-content/uploads/kit/": 403,
        "/team/wp-content/debug.log": 403,
        "/team/wp-config.php": 403,
        "/wp-content/uploads/2026/a.php": 403,
        "/wp-content/uploads/2026/a.php/b.jpg": 403,
        "/wp-content/%75ploads//2026/a.ph%70": 403,
        "/wp-content/uploads/kit/": 403,
        "/wp-content/uploads/sites/2/a.php": 403,
        "/wp-content/uploads/woocommerce_uploads/book.pdf": 403,
        "/wp-content/blogs.dir/2/a.php": 403,
        "/wp-content/upgrade/a.php": 403,
        "/wp-content/debug.log": 403,
        "/wp-config.php": 403,
        "/wp-config.txt": 403,
        "/wp-admin/includes/file.php": 403,
        "/wp-includes/version.php": 403,
        "/dump.sql": 403,
        "/dump.sql.bz2": 403,
        "/wp-content/debug.log.1": 403,
        "/wp-content/uploads/2026/b.PHP": 403,
        "/wp-admin/..%2fwp-content/uploads/2026/a.php": 403,
    },
    long_request="/wp-admin/post.php",
    personal_cookies=[
        "wordpress_logged_in_0a1b",
        "wp-postpass_0a1b",
        "comment_author_0a1b",
        "woocommerce_items_in_cart",
        "wp_woocommerce_session_0a1b",
    ],
)

LARAVEL = Table(
    files="""
        index.php info.php robots.txt web.config .env build/app.js storage/a.png
        storage/a.php storage/kit/index.php ../artisan
    """,
    answers={
        "/": "/index.php",
        "/users/1?tab=2": "/index.php",
        "/index.php/users/1": "/index.php /users/1",
        "/livewire/livewire.js": "/index.php",
        "/robots.txt": "file",
        "/build/app.js": "file",
        "/storage/a.png": "file",
        "/info.php": "/index.php",
        "/storage/a.php": 403,
        "/storage/a.php/b.png": 403,
        "/storage/kit/": "/index.php",
        "/web.config": 403,
        "/.env": 403,
    },
    long_request="/livewire/upload-file",
    personal_cookies=["laravel_session", "XSRF-TOKEN", "remember_web_0a1b"],
)

SYMFONY = Table(
    files="""
        index.php info.php .env bundles/a.css uploads/a.png uploads/a.php
        uploads/kit/index.php ../symfony.lock
    """,
    answers={
        "/": "/index.php",
        "/blog/1": "/index.php",
        "/index.php/blog/1": "/index.php /blog/1",
        "/bundles/a.css": "file",
        "/uploads/a.png": "file",
        "/info.php": 404,
        "/uploads/a.php": 404,
        "/uploads/a.php/b.png": 404,
        "/uploads/kit/": "/index.php",
        "/.env": 403,
    },
    long_request="",
    personal_cookies=["PHPSESSID", "REMEMBERME"],
)

DRUPAL = Table(
    files="""
        index.php update.php autoload.php composer.json web.config robots.txt
        core/install.php core/lib/Drupal.php core/misc/a.js core/core.services.yml
        modules/a/a.module modules/a/a.install themes/a/page.html.twig vendor/a/b.php
        vendor/a/b.txt sites/default/settings.php sites/default/private/a.pdf
        sites/default/files/a.png sites/default/files/a.php
        sites/default/files/db.sql.gz sites/default/files/kit/index.php
        sites/default/files/private/a.pdf sites/default/files/config_x1/sync/README.txt
        sites/default/files/css/css_1.css sites/default/files/styles/thumb/public/a.png
        sites/default/files/db.mysql.bz2
    """,
    answers={
        "/": "/index.php",
        "/node/1": "/index.php",
        "/admin/modules": "/index.php",
        "/vendor/a-page-about-one": "/index.php",
        "/system/files/a.pdf": "/index.php",
        "/update.php/selection": "/update.php /selection",
        "/core/install.php": "/core/install.php",
        "/install.php?profile=a": "-> /core/install.php?profile=a",
        "/core/misc/a.js": "file",
        "/robots.txt": "file",
        "/sites/default/files/a.png": "file",
        "/sites/default/files/styles/thumb/public/a.png": "file",
        "/sites/default/files/styles/thumb/public/new.png?itok=1": "/index.php",
        "/sites/default/files/css/css_1.css": "file",
        "/sites/default/files/css/css_2.css?delta=0": "/index.php",
        "/sites/default/files/js/js_2.js?scope=footer": "/index.php",
        "/sites/default/files/a.php": 403,
        "/sites/default/files/a.php/b.png": 403,
        "/sites/default/files/kit/": "/index.php",
        "/sites/default/files/db.sql.gz": 403,
        "/sites/default/files/db.mysql.bz2": 403,
        "/sites/default/files/private/a.pdf": 403,
        "/sites/default/files/config_x1/sync/README.txt": 403,
        "/sites/default/private/a.pdf": 403,
        "/sites/default/settings.php": 403,
        "/autoload.php": 403,
        "/core/lib/Drupal.php": 403,
        "/core/core.services.yml": 403,
        "/modules/a/a.module": 403,
        "/modules/a/a.install": 403,
        "/themes/a/page.html.twig": 403,
        "/vendor/a/b.php": 403,
        "/vendor/a/b.txt": 403,
        "/composer.json": 403,
        "/web.config": 403,
    },
    long_request="/batch",
    personal_cookies=["SESS0a1b", "SSESS0a1b"],
)

NEXTCLOUD = Table(
    files="""
        index.php remote.php public.php status.php cron.php console.php occ version.php
        .user.ini ocs/v2.php ocs-provider/index.php updater/index.php
        core/ajax/update.php core/img/a.svg dist/a.mjs apps/files/index.php
        apps/files/lib/A.php config/config.php data/ann/files/a.txt data/ann/files/a.php
        lib/base.php 3rdparty/a.js .well-known/acme-challenge/token
    """,
    answers={
        "/": "/index.php",
        "/login": "/index.php /login",
        "/apps/files/": "/index.php /apps/files/",
        "/apps/theming/img/a%20b.svg": "/index.php /apps/theming/img/a b.svg",
        "/index.php/apps/files/": "/index.php /apps/files/",
        "/remote.php/dav/files/ann/": "/remote.php /dav/files/ann/",
        "/remote.php/dav/files/ann/a.php": "/remote.php /dav/files/ann/a.php",
        "/remote.php/dav/files/ann/.notes": "/remote.php /dav/files/ann/.notes",
        "/public.php/webdav": "/public.php /webdav",
        "/ocs/v2.php/cloud/user": "/ocs/v2.php /cloud/user",
        "/ocs-provider/": "/ocs-provider/index.php",
        "/updater/": "/updater/index.php",
        "/core/ajax/update.php": "/core/ajax/update.php",
        "/status.php": "/status.php",
        "/cron.php": "/cron.php",
        "/core/img/a.svg": "file",
        "/dist/a.mjs": "file",
        "/remote/dav": "-> /remote.php/dav",
        "/.well-known/caldav": "-> /remote.php/dav/",
        "/.well-known/carddav": "-> /remote.php/dav/",
        "/.well-known/webfinger?a=b": "-> /index.php/.well-known/webfinger?a=b",
        "/index.php/.well-known/webfinger": "/index.php /.well-known/webfinger",
        "/.well-known/acme-challenge/token": "file",
        "/.well-known/acme-challenge/other": 404,
        "/version.php": "/index.php /version.php",
        "/apps/files/lib/A.php": "/index.php /apps/files/lib/A.php",
        "/data/ann/files/a.txt": 404,
        "/data/ann/files/a.php": 404,
        "/config/config.php": 404,
        "/lib/base.php": 404,
        "/3rdparty/a.js": 404,
        "/console.php": 404,
        "/occ": 404,
        "/.user.ini": 403,
    },
    long_request="/remote.php/dav/files/ann/big.iso",
    personal_cookies=[],  # Nothing of it is cached.
)

EXPONENTIAL = Table(
    files="""
        index.php index_rest.php index_treemenu.php index_image.php runcronjobs.php
        robots.txt composer.json settings/site.ini kernel/a.php var/log/error.log
        design/a/stylesheets/a.css design/a/templates/a.tpl share/icons/a.png
        extension/a/design/b/javascript/a.js extension/a/settings/a.ini
        var/site/cache/public/a.css var/site/cache/ini/a.php
        var/site/storage/images/a.jpg var/site/storage/images/a.php
        var/site/storage/images/kit/index.php var/site/storage/original/image/a.svg
        var/site/storage/original/application/a.pdf var/storage/packages/a/package.xml
    """,
    answers={
        "/": "/index.php",
        "/News/An-article": "/index.php",
        "/admin/settings/view": "/index.php",
        "/index.php/user/login": "/index.php /user/login",
        "/api/ezp/v1/content": "/index_rest.php",
        "/admin/content/treemenu/2/1": "/index_treemenu.php",
        "/content/image/1/2": "/index_image.php",
        "/var/site/storage/images/not_made_yet.jpg": "/index_image.php",
        "/robots.txt": "file",
        "/design/a/stylesheets/a.css": "file",
        "/share/icons/a.png": "file",
        "/extension/a/design/b/javascript/a.js": "file",
        "/var/site/cache/public/a.css": "file",
        "/var/site/storage/images/a.jpg": "file",
        "/var/site/storage/original/image/a.svg": "file",
        # The CMS answers these with its own "not found".
        "/runcronjobs.php": "/index.php",
        "/composer.json": "/index.php",
        "/settings/site.ini": "/index.php",
        "/design/a/templates/a.tpl": "/index.php",
        "/extension/a/settings/a.ini": "/index.php",
        "/var/log/error.log": "/index.php",
        "/var/site/storage/original/application/a.pdf": "/index.php",
        "/var/storage/packages/a/package.xml": "/index.php",
        "/var/site/storage/images/kit/": "/index_image.php",
        "/var/site/storage/images/a.php": 404,
        "/var/site/storage/images/a.php/b.jpg": "/index_image.php",
        "/var/site/cache/ini/a.php": 404,
        "/kernel/a.php": 404,
    },
    long_request="/admin/content/action",
    personal_cookies=["eZSESSID0a1b", "is_logged_in"],
)

MEDIAWIKI = Table(
    files="""
        index.php api.php load.php img_auth.php LocalSettings.php LocalSettings.bak
        composer.json mw-config/index.php includes/Setup.php cache/l10n.cdb
        maintenance/tables.sql vendor/a/b.js data/wiki.sqlite images/a/ab/A.png
        images/a/ab/A.php images/deleted/a/b.png images/temp/a/b.png .git/config
        resources/assets/a.png extensions/Cite/a.js extensions/Cite/a.php
        extensions/Cite/tests/a.txt
    """,
    answers={
        "/": "/index.php",
        "/index.php?title=A": "/index.php",
        "/index.php/.NET": "/index.php /.NET",
        "/index.php/images/deleted/a": "/index.php /images/deleted/a",
        "/wiki/.NET": "/index.php",
        "/wiki/Manual:LocalSettings.php": "/index.php",
        "/wiki/jquery.js": "/index.php",
        "/.NET": "/index.php",
        "/Manual:LocalSettings.php": "/index.php",
        "/File:A.png": "/index.php",
        "/Node.js": "/index.php",
        "/load.php": "/load.php",
        "/img_auth.php/a/ab/A.png": "/img_auth.php /a/ab/A.png",
        "/mw-config/": "/mw-config/index.php",
        "/images/a/ab/A.png": "file",
        "/resources/assets/a.png": "file",
        "/extensions/Cite/a.js": "file",
        "/images/a/ab/B.png": 404,
        "/skins/Vector/a.css": 404,
        "/favicon.ico": 404,
        "/images/": 403,
        "/images/a/ab/A.php": 403,
        "/images/a/ab/A.php/b.png": 403,
        "/images/deleted/a/b.png": 403,
        "/images/temp/a/b.png": 403,
        "/wiki/../images/deleted/a/b.png": 403,
        "/extensions/Cite/a.php": 403,
        "/extensions/Cite/tests/a.txt": 403,
        "/includes/Setup.php": 403,
        "/cache/l10n.cdb": 403,
        "/maintenance/tables.sql": 403,
        "/vendor/a/b.js": 403,
        "/data/wiki.sqlite": 403,
        "/LocalSettings.php": 403,
        "/LocalSettings.bak": 403,
        "/composer.json": 403,
        "/.git/config": 403,
    },
    long_request="/api.php",
    personal_cookies=["my_wiki_session", "my_wikiUserID"],
)

DOKUWIKI = Table(
    files="""
        index.php doku.php feed.php VERSION lib/exe/fetch.php lib/exe/detail.php
        lib/exe/taskrunner.php lib/tpl/a/logo.png lib/plugins/a/README inc/init.php
        conf/mime.conf data/pages/start.txt data/media/a.php bin/indexer.php
    """,
    answers={
        "/": "/doku.php",
        "/wiki:syntax": "/doku.php",
        "/tools/node.js": "/doku.php",
        "/.NET": "/doku.php",
        "/manual:local.php": "/doku.php",
        "/doku.php/wiki:syntax": "/doku.php /wiki:syntax",
        "/_media/wiki:logo.png": "/lib/exe/fetch.php",
        "/_detail/logo.png": "/lib/exe/detail.php",
        "/_export/raw/start": "/doku.php",
        "/feed.php": "/feed.php",
        "/lib/tpl/a/logo.png": "file",
        "/lib/tpl/a/missing.js": 404,
        "/favicon.ico": 404,
        "/lib/tpl/": 403,
        "/VERSION": 403,
        "/lib/plugins/a/README": 403,
        "/inc/init.php": 403,
        "/conf/mime.conf": 403,
        "/data/pages/start.txt": 403,
        "/data/media/a.php": 403,
        "/bin/indexer.php": 403,
    },
    long_request="/lib/exe/taskrunner.php",
    personal_cookies=["DokuWiki", "DW68700bfd"],
)

PHPMYADMIN = Table(
    files="""
        index.php url.php js/messages.php js/vendor/a.js config.inc.php setup/index.php
        libraries/a.php templates/a.twig tmp/twig/a.php doc/html/index.html
    """,
    answers={
        "/": "/index.php",
        "/index.php?route=/": "/index.php",
        "/url.php": "/url.php",
        "/js/messages.php": "/js/messages.php",
        "/js/vendor/a.js": "file",
        "/doc/html/": "file",
        "/js/missing.js": 404,
        "/js/": 403,
        "/config.inc.php": 403,
        "/setup/": 403,
        "/libraries/a.php": 403,
        "/templates/a.twig": 403,
        "/tmp/twig/a.php": 403,
    },
    long_request="/index.php",
    personal_cookies=[],
)

ROUNDCUBE = Table(
    files="""
        index.php program/js/list.js program/include/a.php config/config.inc.php
        logs/errors.log temp/a.jpg SQL/mysql.sql skins/elastic/meta.json README.md
        skins/elastic/images/favicon.ico plugins/a/a.js plugins/a/a.php LICENSE
        plugins/a/composer.json
    """,
    answers={
        "/": "/index.php",
        "/?_task=mail": "/index.php",
        "/program/js/list.js": "file",
        "/plugins/a/a.js": "file",
        "/favicon.ico": "file",
        # With use_secure_urls.
        "/0123456789abcdef/?_task=mail": "/index.php",
        "/0123456789abcdef/plugins/a/a.js": "file",
        "/0123456789abcdef/program/include/a.php": 403,
        "/0123456789abcdef/skins/elastic/meta.json": 403,
        "/0123456789abcdef/logs/errors.log": 404,
        "/skins/elastic/missing.css": 404,
        "/plugins/": 403,
        "/plugins/a/a.php": 403,
        "/plugins/a/composer.json": 403,
        "/skins/elastic/meta.json": 403,
        "/config/config.inc.php": 403,
        "/logs/errors.log": 403,
        "/temp/a.jpg": 403,
        "/SQL/mysql.sql": 403,
        "/README.md": 403,
        "/LICENSE": 403,
    },
    long_request="/index.php",
    personal_cookies=[],
)

TABLES = {
    "wordpress": WORDPRESS,
    "laravel": LARAVEL,
    "symfony": SYMFONY,
    "drupal": DRUPAL,
    "nextcloud": NEXTCLOUD,
    "exponential": EXPONENTIAL,
    "mediawiki": MEDIAWIKI,
    "dokuwiki": DOKUWIKI,
    "phpmyadmin": PHPMYADMIN,
    "roundcube": ROUNDCUBE,
}
