"""Three frameworks on one port."""

import re
import signal

from tests.harness import Site
from tests.harness.laravel import Laravel
from tests.harness.symfony import deploy_symfony
from tests.harness.wordpress import deployed_wordpress, install_wordpress


def test_laravel_symfony_and_wordpress_each_have_their_own_warmup(site, serve):
    with Site() as laravel, Site() as symfony, deployed_wordpress(site):
        Laravel(laravel)
        deploy_symfony(symfony)
        hosts = {
            f"{name}.test": {"root": each.root, "preset": name, "warmup": name}
            for name, each in (("laravel", laravel), ("symfony", symfony))
        }
        server = serve(
            "--preset=wordpress", "--warmup=wordpress", settings={"hosts": hosts}
        )
        install_wordpress(server)

        pages = {
            "laravel.test": "Guestbook",
            "symfony.test": "Noticeboard",
            "press.test": "Hello world!",
        }
        with server.client() as client:
            for host, words in [*pages.items()] * 3:
                page = client.get("/", {"Host": host})
                assert page.status == 200 and words in page.text, host

        modes = re.findall(r"\[(\S+)\] Mode: rewind, warm-up (\w+)", server.log)
        assert set(modes) == {
            ("default", "wordpress"),
            ("laravel.test", "laravel"),
            ("symfony.test", "symfony"),
        }
        server.send_signal(signal.SIGTERM)
        server.wait_for_exit()
