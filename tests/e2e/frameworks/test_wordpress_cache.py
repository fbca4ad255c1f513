"""Debian's WordPress with --preset=wordpress --cache, on two instances."""

import json
import subprocess
import time

import pytest

from tests.e2e.cache.instances import SETTINGS, each_instance
from tests.e2e.frameworks.browser import Browser
from tests.harness import BUILD_DIR, Site, Velocity, php, wait_until
from tests.harness.wordpress import deployed_wordpress, install_wordpress

pytestmark = pytest.mark.xdist_group("wordpress-cache")

ADMIN_BAR = 'id="wpadminbar"'
TOKEN = "a-token-for-the-wordpress-tests"

# A block theme takes four times as long.
THEME = """
wp_head();
echo 'site:', get_bloginfo('name'), ' uri:', esc_html($_SERVER['REQUEST_URI']);
echo isset($_SERVER['REDIRECT_HTTP_AUTHORIZATION']) ? ' rewritten' : '';
while (have_posts()) {
    the_post();
    $id = get_the_ID();
    echo ' title:', get_the_title(), ' likes:', get_post_meta($id, 'likes', true);
    the_content();
    foreach (get_approved_comments($id) as $one) echo ' said:', $one->comment_content;
}
wp_footer();
"""
# What plugins do, on demand. The careless one calls every visitor's page public.
PLUGIN = """
add_filter('comment_flood_filter', '__return_false', 99);
add_action('send_headers', function () {
    if (!isset($_GET['careless'])) return;
    header_remove('Expires');
    header('Cache-Control: public, max-age=600');
});
add_action('wp_footer', function () {
    echo str_repeat(' ', 20000);
    match ($_GET['late'] ?? '') {
        'constant' => define('DONOTCACHEPAGE', true),
        'cookie' => setcookie('a', 'b'),
        'flush' => wp_ob_end_flush_all(),
        'nonce' => print('tick:' . wp_nonce_tick('short') . ';'),
        'quote' => print($_COOKIE['_fbp'] ?? ''),
        'mobile' => print(wp_is_mobile() ? 'for phones' : ''),
        '' => null,
    };
});
if (isset($_GET['cron'])) {
    add_filter('pre_option_cron', fn () => [time() + 2 => [], 'version' => 2]);
}
add_filter('nonce_life', fn ($life, $for = -1) => $for === 'short' ? 2 : $life, 10, 2);
"""


class Blog:
    def __init__(self, site, server, account, clients):
        self.site, self.server, self.clients = site, server, clients
        self.editor = Browser(server)
        form = {"log": account.name, "pwd": account.password}
        self.editor.submit("/wp-login.php", form | {"redirect_to": "/robots.txt"})

    def visit(self, target="/", headers=()):
        return [client.get(target, headers) for client in self.clients]

    def statuses(self, target="/", headers=()):
        return {answer.header("X-Cache") for answer in self.visit(target, headers)}

    def keep(self, target="/"):
        wait_until(lambda: self.statuses(target) == {"HIT"}, f"{target} to be kept")

    def shows(self, text, target="/"):
        [shown] = {text in answer.text for answer in self.visit(target)}
        return shown

    def write_script(self, code):
        name = f"run{time.monotonic_ns()}.php"
        return self.site.php(name, f"require __DIR__ . '/wp-load.php'; {code}")

    def run(self, code):
        """As a plugin's endpoint would, for a visitor."""
        answer = self.server.post(f"/{self.write_script(code).name}", b"")
        assert answer.status == 200, answer.text

    def start_command(self, code):
        extension = f"-dextension={BUILD_DIR}/velocity-php.so"
        return subprocess.Popen(
            [php.cli(), extension, self.write_script(code)],
            env={"REQUEST_SCHEME": "http", "HTTP_HOST": "localhost"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def rest(self, route, **fields):
        nonce = self.editor.get("/wp-admin/admin-ajax.php?action=rest-nonce").text
        headers = {"Content-Type": "application/json", "X-WP-Nonce": nonce}
        body = json.dumps(fields).encode()
        answer = self.editor.request(
            "POST", f"/?rest_route=/wp/v2/{route}", body, headers
        )
        assert answer.status < 300, answer.text
        return json.loads(answer.body)


@pytest.fixture(scope="module")
def installed():
    flags = ["--preset=wordpress", "--cache"]
    with Site() as site, deployed_wordpress(site):
        site.php("wp-content/mu-plugins/on-demand.php", PLUGIN)
        config = site.root / "wp-config.php"
        on_demand = "CRON', !isset($_GET['cron'])"
        config.write_text(config.read_text().replace("CRON', true", on_demand))
        site.php("wp-content/themes/plain/index.php", THEME)
        site.write("wp-content/themes/plain/style.css", "/* Theme Name: Plain */")
        with Velocity(site.root, *flags, settings=SETTINGS, token=TOKEN) as server:
            account = install_wordpress(server)
            with each_instance(site, server) as clients:
                blog = Blog(site, server, account, clients)
                blog.run(
                    "switch_theme('plain');"
                    "update_option('comment_previously_approved', 0);"
                )
                yield blog
            assert "velocity/wordpress" not in server.log


@pytest.fixture
def blog(installed):
    installed.keep()
    return installed


def test_what_an_editor_does_shows_on_the_next_request(blog):
    post = blog.rest("posts", title="First draft")["id"]
    assert blog.statuses() == {"HIT"}
    for route, fields, text, is_shown in (
        (f"posts/{post}", {"status": "publish"}, "title:First draft", True),
        (f"posts/{post}", {"title": "Reworded"}, "title:Reworded", True),
        ("comments", {"post": post, "content": "Well put"}, "said:Well put", True),
        ("settings", {"title": "Renamed"}, "site:Renamed", True),
        (f"posts/{post}", {"status": "draft"}, "Reworded", False),
    ):
        blog.rest(route, **fields)
        assert blog.shows(text) == is_shown, fields
        blog.keep()


def test_a_visitors_comment_shows_to_all_and_their_name_to_nobody(blog):
    form = {"comment_post_ID": "1", "author": "Ann", "email": "ann@example.test"}
    form |= {"comment": "Me too", "wp-comment-cookies-consent": "yes"}
    page = Browser(blog.server).submit("/wp-comments-post.php", form)
    assert "said:Me too" in page.text and page.headers["X-Cache"] is None
    assert blog.shows("said:Me too")


@pytest.mark.parametrize(
    "change",
    [
        "wp_insert_term('News', 'category');",
        "wp_create_nav_menu('Top');",
        "set_theme_mod('colour', 'red');",
        "wp_update_user(['ID' => 1, 'display_name' => 'Ada']);",
        "update_option('active_plugins', ['gone/gone.php']);",
        "do_action('woocommerce_product_set_stock', null);",
        "$wpdb->update($wpdb->posts, ['menu_order' => 3], ['ID' => 1]);",
        "fastcgi_finish_request(); define('DOING_CRON', 1); add_post_meta(2, 'a', 1);",
    ],
    ids=["term", "menu", "theme", "user", "plugin", "stock", "sql", "cron"],
)
def test_other_changes_purge(blog, change):
    blog.run(change)
    client = blog.clients[0]
    if "finish" in change:
        wait_until(lambda: client.get("/").header("X-Cache") == "MISS", "the purge")
        wait_until(lambda: not busy_workers(blog.server), "the script to end")
    else:
        assert client.get("/").header("X-Cache") == "MISS"


def busy_workers(server):
    workers = server.get("/Q/api/workers", server.authorization).json()["workers"]
    return [worker for worker in workers if worker["busy"]]


def test_bookkeeping_purges_nothing(blog):
    blog.run(
        """
        set_transient('a', 1, 60);
        wp_schedule_single_event(time() + 99, 'later');
        update_post_meta(1, '_edit_lock', time());
        wp_insert_comment(['comment_post_ID' => 1, 'comment_approved' => 'spam']);
        $wpdb->query("CREATE TABLE wp_visits (n int)");
        $wpdb->insert('wp_visits', ['n' => 1]);
        add_filter('velocity_cache_should_purge',
            fn ($purges, $kind, $name) => $purges && $name !== 'hits', 10, 3);
        update_option('hits', 7);
        """
    )
    assert blog.editor.get("/wp-admin/post-new.php").status == 200
    assert blog.statuses() == {"HIT"}


@pytest.mark.parametrize(("table", "status"), [("catalog", "MISS"), ("my_log", "HIT")])
def test_a_commands_write_to_a_plugins_table_purges_unless_it_logs(blog, table, status):
    code = f"""
        $wpdb->query('CREATE TABLE wp_{table} (n int)');
        $wpdb->insert('wp_{table}', ['n' => 1]);
    """
    with blog.start_command(code) as shell:
        assert shell.wait() == 0
    assert blog.statuses() == {status}


def test_a_visitors_like_purges_only_the_pages_that_show_it(blog):
    blog.keep("/?page_id=2")
    blog.run("update_post_meta(1, 'likes', 41);")
    assert blog.shows("likes:41")
    assert blog.statuses("/?page_id=2") == {"HIT"}


def test_a_page_made_during_a_commands_transaction_does_not_last(blog):
    shell = blog.start_command(
        """
        $wpdb->query('START TRANSACTION');
        wp_update_post(['ID' => 1, 'post_title' => 'From a shell']);
        echo "written\\n";
        fgets(STDIN);
        $wpdb->query('COMMIT');
        """
    )
    with shell:
        assert shell.stdout.readline() == "written\n"
        assert blog.statuses() == {"MISS"}
        blog.keep()
        assert not blog.shows("From a shell")
    assert shell.returncode == 0
    assert blog.shows("title:From a shell")


@pytest.mark.full
def test_a_commands_upgrade_shows_though_opcache_lags(blog):
    theme = blog.site.root / "wp-content/themes/plain/index.php"
    code = f"""
        file_put_contents('{theme}', "echo ' upgraded';", FILE_APPEND);
        @do_action('upgrader_process_complete', null, ['type' => '', 'action' => '']);
    """
    with blog.start_command(code) as shell:
        wait_until(lambda: blog.visit() and shell.poll() is not None, "it to end")
    assert blog.shows("upgraded")


@pytest.mark.parametrize("page", ["/?s=Hello", "/?s=Hello&careless"])
def test_a_login_neither_gets_nor_leaves_a_page(blog, page):
    def editors_visit():
        answer = blog.editor.get(page)
        return answer.headers["X-Cache"], ADMIN_BAR in answer.text

    assert editors_visit() == (None, True)
    assert blog.statuses(page) == {"MISS"}
    assert editors_visit() == (None, True)
    assert blog.statuses(page) == {"HIT"} and not blog.shows(ADMIN_BAR, page)


def test_only_harmless_cookies_and_parameters_get_the_shared_page(blog):
    for cookie, status in (
        ("_ga=1; _fbp=2", "HIT"),
        ("currency=EUR", "MISS"),
        ("woocommerce_items_in_cart=1", None),
        ("wp-postpass_x=1", None),
    ):
        assert blog.statuses("/", {"Cookie": cookie}) == {status}, cookie
    assert blog.statuses("/?utm_source=letter&fbclid=1") == {"HIT"}
    assert not blog.shows("letter", "/?p=1&utm_source=letter")
    names = {name for answer in blog.visit("/?p=1&new") for name, _ in answer.headers}
    assert not names & {"Velocity-Ttl", "Cache-Tag"}


def test_wordpresss_own_htaccess_changes_nothing(blog):
    blog.run(
        """
        $wp_rewrite->set_permalink_structure('/%postname%/');
        flush_rewrite_rules(false);
        file_put_contents(ABSPATH . '.htaccess', $wp_rewrite->mod_rewrite_rules());
        """
    )
    try:
        wait_until(
            lambda: all("rewritten" in a.text for a in blog.visit("/sample-page/")),
            "the .htaccess to apply",
        )
        blog.keep("/sample-page/")
        assert blog.statuses("/sample-page/?gclid=1") == {"HIT"}
        [moved, _] = blog.visit("/sample-page?gclid=1")
        assert moved.header("Location").endswith("/sample-page/?gclid=1")
    finally:
        (blog.site.root / ".htaccess").unlink()
        blog.run(
            "$wp_rewrite->set_permalink_structure(''); flush_rewrite_rules(false);"
        )


def test_what_is_never_kept(blog):
    post = blog.rest("posts", title="Locked", password="x", status="publish")["id"]
    for target in (
        "/?late=constant&careless",
        "/?late=cookie",
        "/?late=flush",
        f"/?p={post}",
        "/?rest_route=/wp/v2/tags",
    ):
        answers = [blog.clients[0].get(target) for _ in "12"]
        assert [(a.status, a.header("X-Cache")) for a in answers] == [(200, "MISS")] * 2


def test_a_page_for_phones_stays_with_phones(blog):
    assert (
        "for phones"
        in blog.clients[0].get("/?late=mobile", {"User-Agent": "Mobile"}).text
    )
    assert "for phones" not in blog.clients[0].get("/?late=mobile").text


def test_a_page_that_quotes_an_ignored_cookie_is_not_kept(blog):
    client, url = blog.clients[0], "/?late=quote"
    assert "fb.1.2345" in client.get(url, {"Cookie": "_fbp=fb.1.2345"}).text
    assert "fb.1.2345" not in client.get(url).text


def test_no_page_outlives_its_nonces(blog):
    ticks = set()

    def third_tick_has_come():
        asked_at = time.time()
        text = blog.clients[0].get("/?late=nonce&careless").text
        tick = int(text.partition("tick:")[2].partition(";")[0])
        assert asked_at < tick + 1, "WordPress would refuse this nonce"
        ticks.add(tick)
        time.sleep(0.1)
        return max(ticks) > min(ticks) + 1

    wait_until(third_tick_has_come, "the nonce to change twice")


def test_a_page_ends_when_cron_is_due(blog):
    blog.keep("/?cron")
    wait_until(lambda: "MISS" in blog.statuses("/?cron"), "the page to end")


def test_php_among_the_uploads_does_not_run(installed):
    site, server = installed.site, installed.server
    trace = site.scratch / "ran"
    for name in ("a.php", "index.php"):
        site.php(f"wp-content/uploads/2026/{name}", f"touch('{trace}');")

    for rest in ("a.php", "a.php/b.jpg", ""):
        assert server.get(f"/wp-content/uploads/2026/{rest}").status == 403
        assert server.get(f"/blog/wp-content/uploads/2026/{rest}").status == 403
    assert not trace.exists()
