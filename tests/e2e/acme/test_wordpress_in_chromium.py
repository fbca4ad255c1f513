"""An editor and two visitors, each in Chromium, on WordPress with three instances, the
cache and an automatic certificate."""

import contextlib

import pytest
from selenium.webdriver.common.by import By

from tests.e2e.acme.domains import NAME, Certified
from tests.e2e.admin.panel_page import chromium
from tests.e2e.cache.instances import each_instance
from tests.harness import Protocol, wait_until
from tests.harness.client import HOST
from tests.harness.wordpress import deployed_wordpress, install_wordpress

PATIENCE_SECONDS = 120
RESOLVER = f"--host-resolver-rules=MAP {NAME} {HOST}, MAP * ~NOTFOUND, EXCLUDE {HOST}"
SAVE = """
const [edits, done] = arguments;
const editor = wp.data.dispatch("core/editor");
editor.editPost(edits);
editor.savePost().then(() => done(wp.data.select("core/editor").getPermalink()));
"""
IS_EDITOR_READY = "return !!window.wp?.data?.select('core/editor')?.getCurrentPostId()"


class Person:
    def __init__(self, driver, origin):
        self.driver, self.origin = driver, origin
        driver.set_script_timeout(PATIENCE_SECONDS)

    def sees(self, target):
        self.driver.get(self.origin + target)
        return self.driver.page_source

    def submit(self, button, **fields):
        for name, text in fields.items():
            self.driver.execute_script(
                "document.getElementById(arguments[0]).value = arguments[1]", name, text
            )
        self.driver.execute_script(
            "window.isOld = true; arguments[0].click()",
            self.driver.find_element(By.CSS_SELECTOR, button),
        )
        self.wait_for("return !window.isOld && document.readyState == 'complete'")

    def wait_for(self, script):
        wait_until(lambda: self.driver.execute_script(script), script, PATIENCE_SECONDS)

    def save(self, **edits):
        """In the block editor. Returns the post's address."""
        self.wait_for(IS_EDITOR_READY)
        link = self.driver.execute_async_script(SAVE, edits)
        return link.removeprefix(self.origin)


@pytest.mark.full
def test_each_change_shows_on_a_visitors_next_request(site, pebble, tmp_path):
    site.php("wp-content/themes/plain/index.php", "echo 'The plain theme';")
    site.write("wp-content/themes/plain/style.css", "/* Theme Name: Plain */")
    flags = ["--preset=wordpress", f"--domain={NAME}", "--cache", "--instances=3"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(deployed_wordpress(site))
        settings = {"keepAlive.timeout": 600, "workers": 12}
        server = stack.enter_context(Certified(site, pebble, *flags, settings=settings))
        server.wait_for_certificate()
        server.protocol = Protocol("https")
        account = install_wordpress(server)
        clients = stack.enter_context(each_instance(site, server))
        host = f"{NAME}:{server.https_port}"
        editor, commenter, reader = (
            Person(
                stack.enter_context(chromium(tmp_path / name, RESOLVER)),
                f"https://{host}",
            )
            for name in ("editor", "commenter", "reader")
        )
        reader.driver.get(f"http://{NAME}:{server.port}/")
        assert reader.driver.current_url == f"https://{host}/"

        def visit(target):
            return [client.get(target, {"Host": host}) for client in clients]

        def keep(target):
            def is_kept():
                return {answer.header("X-Cache") for answer in visit(target)} == {"HIT"}

            wait_until(is_kept, f"all instances to keep {target}", PATIENCE_SECONDS)

        def expect(text, target):
            pages = [reader.sees(target), *(answer.text for answer in visit(target))]
            for page in pages:
                assert text in page
                assert 'id="wpadminbar"' not in page and "ann@example.test" not in page
            keep(target)

        editor.sees("/wp-login.php")
        editor.submit("#wp-submit", user_login=account.name, user_pass=account.password)
        assert 'id="wpadminbar"' in editor.sees("/")
        editor.sees("/wp-admin/post-new.php")
        expect("Hello world!", "/")

        post = editor.save(title="Fresh news", content="Some words", status="publish")
        expect("Fresh news", "/")
        expect("Fresh news", post)

        editor.save(title="Corrected news")
        expect("Corrected news", post)
        expect("Corrected news", "/")

        commenter.sees(post)
        commenter.driver.execute_script(
            "document.getElementById('wp-comment-cookies-consent').checked = true"
        )
        commenter.submit(
            "#submit", comment="Well said", author="Ann", email="ann@example.test"
        )
        own_page = commenter.sees(post)
        assert "Well said" in own_page and "ann@example.test" in own_page
        assert "Well said" not in reader.sees(post)
        editor.sees("/wp-admin/edit-comments.php?comment_status=moderated")
        keep(post)
        approval = editor.driver.find_element(By.CSS_SELECTOR, ".approve a")
        editor.driver.get(approval.get_attribute("href"))
        expect("Well said", post)

        editor.sees("/wp-admin/themes.php")
        keep("/")
        editor.submit("a.activate[href*='stylesheet=plain']")
        expect("The plain theme", "/")
        expect("The plain theme", post)
