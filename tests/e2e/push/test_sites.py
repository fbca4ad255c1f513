"""Whose hub a request meets, with which keys, and behind which rules."""

import json
import subprocess

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from tests.e2e.push.mercure import FORM, HUB, MERCURE, PUBLISHER_KEY, Stream, base64url
from tests.e2e.push.mercure import bearer, post, publisher_token, sign
from tests.e2e.push.mercure import subscriber_token, unsigned
from tests.e2e.pusher.clients import KEY, SETTINGS
from tests.harness import BUILD_DIR, Site, Velocity, processes, request_bytes
from tests.harness.passwords import basic, htpasswd

pytestmark = pytest.mark.xdist_group("push-sites")

CLAIMS = {"mercure": {"publish": ["*"]}}
PRIVATE_KEYS = {
    "rsa": rsa.generate_private_key(65537, 2048),
    "ec": ec.generate_private_key(ec.SECP256R1()),
    "ed": ed25519.Ed25519PrivateKey.generate(),
}


def pem(kind):
    return (
        PRIVATE_KEYS[kind]
        .public_key()
        .public_bytes(
            serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        )
        .decode()
    )


def sign_with(kind, algorithm):
    key, text = PRIVATE_KEYS[kind], unsigned(algorithm, CLAIMS)
    if kind == "ec":
        der = key.sign(text.encode(), ec.ECDSA(hashes.SHA256()))
        signature = b"".join(n.to_bytes(32, "big") for n in decode_dss_signature(der))
    elif kind == "rsa":
        pss = padding.PSS(padding.MGF1(hashes.SHA256()), 32)
        chosen = pss if algorithm == "PS256" else padding.PKCS1v15()
        signature = key.sign(text.encode(), chosen, hashes.SHA256())
    else:
        signature = key.sign(text.encode())
    return f"{text}.{base64url(signature)}"


@pytest.fixture(scope="module")
def server():
    with Site() as site:
        site.php("index.php", "echo 'the site';")
        site.php("../other/index.php", "echo 'the other site';")
        passwords = site.write("../passwords", htpasswd("ann", "open"))

        def mercure(**values):
            return {"push": {"mercure": values}}

        hosts = {
            "same.test": mercure(origins=["https://friend.test"]),
            "own.test": mercure(publisherKey="own"),
            "closed.test": mercure(anonymous=False),
            "off.test": mercure(publisherKey="", subscriberKey="", anonymous=False),
            "other.test": {
                "root": site.directory / "other",
                **mercure(publisherKey="other", anonymous=True),
            },
            "bare.test": {"root": site.directory / "other"},
            **{f"{k}.test": mercure(publisherKey=pem(k)) for k in PRIVATE_KEYS},
            "ruled.test": {
                "preset": "laravel",
                "rules": [
                    {"path": ".", "headers": {"X-Rule": "1"}},
                    {"query": {"topic": "^moved$"}, "redirect": "/there"},
                    {
                        "query": {"topic": "^counted$"},
                        "limit": {"rate": 0.01, "burst": 1},
                    },
                    {"query": {"topic": "^locked$"}, "auth": {"file": passwords}},
                    {"missing": True, "status": 404},
                    {"path": ".", "script": "/index.php"},
                    {"method": "POST", "status": 403},
                ],
            },
        }
        settings = {**MERCURE, **SETTINGS, "hosts": hosts, "instances": 2, "workers": 1}
        settings["idleTimeout"] = 600  # With a warm-up, they would not begin asleep.
        with Velocity(site.root, settings=settings) as running:
            yield running


def publish_at(server, host, token, **fields):
    return post(server, {**bearer(token), "Host": host}, topic="a", **fields).status


def test_applications_and_hosts_with_their_own_keys_are_apart(server):
    def zygotes():
        return [pid for pid in server.pids if processes.name(pid) == "velocity-php"]

    before = zygotes()
    hosts = ["main.test", "same.test", "own.test", "other.test"]
    tokens = {host: publisher_token() for host in hosts}
    for key in ("own", "other"):
        assert publish_at(server, f"{key}.test", publisher_token()) == 401
        tokens[f"{key}.test"] = publisher_token(key=key)

    live = {host: Stream(server, "a", host=host) for host in hosts}
    for host in hosts:
        assert publish_at(server, host, tokens[host], data=host) == 200
    replayed = {h: Stream(server, "a", host=h, lastEventID="earliest") for h in hosts}
    for host in hosts:
        publish_at(server, host, tokens[host], data="end")
    wanted = dict(zip(hosts, [hosts[:2], hosts[:2], ["own.test"], ["other.test"]]))
    for streams in (live, replayed):
        assert {host: each.until("end") for host, each in streams.items()} == wanted
    assert zygotes() == before, "an application has woken"


def test_another_application_inherits_no_hub_and_no_key(server):
    for target in (f"{HUB}?topic=a", f"/app/{KEY}"):
        assert server.get(target, {"Host": "bare.test"}).text == "the other site"
        assert server.get(target, {"Host": "same.test", **bearer("x")}).status > 399

    stream = Stream(server, "a", bearer(subscriber_token("*")), host="other.test")
    token = publisher_token(key="other")
    publish_at(server, "other.test", token, data="secret", private="on")
    publish_at(server, "other.test", token, data="end")
    assert stream.until("end") == []


def test_a_hub_needs_an_application(site):
    settings = {"push": {"mercure": {"anonymous": True}}}
    settings["hosts"] = {"a.test": {"root": str(site.root)}}
    config = site.write("../v.json", json.dumps({"Q": {"webserver": settings}}))
    line = [BUILD_DIR / "velocity", "check", f"--config={config}"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=site.scratch)
    assert done.returncode != 0 and "move it into each host" in done.stderr


def test_a_host_may_ask_for_tokens_or_have_no_hub(server):
    assert Stream(server, "a", host="closed.test").head.status == 401
    token = bearer(subscriber_token())
    assert Stream(server, "a", token, host="closed.test").head.status == 200
    assert server.get(f"{HUB}?topic=a", {"Host": "off.test"}).text == "the site"


def test_origins_are_each_hosts_own(server):
    def allowed(host):
        stream = Stream(server, "a", {"Origin": "https://friend.test"}, host=host)
        return stream.head.header("Access-Control-Allow-Origin")

    assert [allowed("same.test"), allowed("main.test")] == ["https://friend.test", None]


@pytest.mark.parametrize(
    "kind, algorithm",
    [("rsa", "RS256"), ("rsa", "PS256"), ("ec", "ES256"), ("ed", "EdDSA")],
)
def test_a_public_key_verifies_and_is_no_secret(server, kind, algorithm):
    token, host = sign_with(kind, algorithm), f"{kind}.test"
    assert publish_at(server, host, token) == 200
    other_claims = unsigned(algorithm, CLAIMS | {"sub": "x"})
    forged = [f"{other_claims}.{token.split('.')[2]}", sign_with(kind, "none")]
    for each in [*forged, sign(CLAIMS, pem(kind)), sign(CLAIMS, PUBLISHER_KEY)]:
        assert publish_at(server, host, each) == 401
    assert publish_at(server, "main.test", token) == 401


def test_rules_guard_the_hub_and_do_not_reroute_it(server):
    def head(topic, headers={}):
        return Stream(server, topic, headers, host="ruled.test").head

    plain = head("a")
    assert plain.header("Content-Type") == "text/event-stream"
    assert plain.header("X-Rule") == "1"
    assert head("moved").header("Location").startswith("/there")
    assert [head("counted").status, head("counted").status] == [200, 429]
    assert head("locked").status == 401
    assert head("locked", basic("ann", "open")).status == 200
    assert publish_at(server, "ruled.test", publisher_token()) == 403


def test_a_large_body_is_refused_before_it_is_sent(server):
    wire = server.wire()
    if not server.protocol.is_http2:
        wire.send(request_bytes(HUB, "POST", {**FORM, "Content-Length": "2000000"}))
        assert wire.read_head().status == 413
    body = b"x" * (1024 * 1024 + 1)
    assert server.post(HUB, body, FORM).status == 413


@pytest.mark.parametrize(
    "push, cause",
    [
        ('{"mercure": {"publisherKey": "s3cret"}}', "lets nobody subscribe"),
        ('{"pusher": {"id": 1, "secret": "s3cret"}}', "needs all of id, key and"),
        ('{"pusher": {"key": "a/b"}}', "letters, digits"),
        ('{"mercure": {"origins": ["a.test"]}}', "an origin such as"),
        (
            '{"mercure": {"publisherKey": "-----BEGIN PRIVATE KEY-----s3cret"}}',
            "public",
        ),
        ('{"mercure": {"subscriberKey": "-----BEGIN s3cret"}}', "subscriberKey: it"),
    ],
)
@pytest.mark.parametrize("command", [[], ["check"]])
def test_bad_settings_are_refused_and_show_no_key(site, command, push, cause):
    config = site.write("../v.json", f'{{"Q": {{"webserver": {{"push": {push}}}}}}}')
    flags = [
        f"--root={site.root}",
        f"--config={config}",
        "--host=127.0.0.1",
        "--port=0",
    ]
    done = subprocess.run(
        [BUILD_DIR / "velocity", *command, *flags, "--workers=1"],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode != 0 and cause in done.stderr
    assert "s3cret" not in done.stdout + done.stderr
