"""CLOSE-WAIT, as the probe, its fallback, bpftool and ss count it."""

import re
import signal
import socket
import struct
from pathlib import Path

import pytest

from tests.harness import wait_until
from tests.harness.probing import Watched, bpftool, frozen

KINDS = [pytest.param("ebpf", marks=pytest.mark.smoke), "container", "user"]


def expect_count(watched, count):
    wait_until(lambda: watched.close_wait_by_ss() == count, f"ss to count {count}")
    figures = watched.figures()
    assert (figures["source"], figures["closeWait"]) == (watched.source, count)
    if watched.source == "ebpf":
        ports = [row["value"]["port"] for row in watched.dump("velocity_waits")]
        assert ports == [watched.server.port] * count


def reset(client):
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


def hang_up(clients):
    for client in clients:
        client.shutdown(socket.SHUT_WR)


@pytest.mark.parametrize("kind", [*KINDS, "capable"])
def test_the_count_rises_and_falls(serve, site, kind):
    watched = Watched(serve, site, kind)
    clients = watched.connect_and_be_accepted(7)
    expect_count(watched, 0)
    with frozen(*watched.server.instances):
        hang_up(clients[:3])
        expect_count(watched, 3)
        hang_up(clients[3:])
        expect_count(watched, 7)
        wait_until(lambda: watched.figures()["closeWaitOldestMs"] > 50, "them to age")
        for client in watched.connect(2):
            client.close()
        expect_count(watched, 9)
        for client in clients[:4]:
            reset(client)
        expect_count(watched, 5)
        for client in clients[4:]:
            client.close()
    expect_count(watched, 0)
    assert watched.figures()["closeWaitTotal"] == 9
    assert watched.server.log.count("probe is not loaded") == (watched.source != "ebpf")


@pytest.mark.parametrize("kind", ["ebpf", "user"])
@pytest.mark.parametrize("other_host", ["127.0.0.1", "127.0.0.2"])
def test_the_sockets_of_others_do_not_count(serve, site, kind, other_host):
    watched = Watched(serve, site, kind)
    port = 0 if other_host == "127.0.0.1" else watched.server.port
    with socket.create_server((other_host, port)) as other:
        socket.create_connection(other.getsockname()).close()
        with other.accept()[0] as accepted:
            assert accepted.recv(1) == b""
            assert watched.figures()["closeWait"] == 0


@pytest.mark.parametrize("kind", ["ebpf", "user"])
def test_a_reload_takes_the_watch_to_a_new_address(serve, site, kind):
    watched = Watched(serve, site, kind)
    watched.server.replace({"host": "0.0.0.0"})
    with frozen(*watched.server.instances):
        for client in watched.connect(2):
            client.close()
        expect_count(watched, 2)
    assert watched.figures()["generation"] == 2
    if kind == "ebpf":
        wait_until(lambda: len(watched.dump("velocity_ports")) == 1, "one port")


@pytest.mark.parametrize("kind", KINDS[1:] + ["ebpf"])
def test_the_holder_is_named_on_demand(serve, site, kind):
    gate = site.scratch / "gate"
    site.php("slow.php", f"while (!file_exists('{gate}')) usleep(10000);")
    watched = Watched(serve, site, kind)
    [instance] = watched.server.instances
    [client] = watched.connect(1)
    with client:
        client.sendall(b"GET /slow.php HTTP/1.0\r\n\r\n")
        hang_up([client])
        wait_until(lambda: watched.close_wait_by_ss() == 1, "CLOSE-WAIT")
        report = watched.api("connections")
        gate.touch()
    assert report["source"] == watched.source
    holders = report["closeWaitHolders"]
    assert {"pid": instance, "role": "instance", "count": 1} in holders


def test_a_lingering_socket_is_logged_once_with_its_holder(serve, site):
    watched = Watched(serve, site, "ebpf")
    check_lingering(watched)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["container", "user"])
def test_the_fallback_logs_a_lingering_socket_too(serve, site, kind):
    check_lingering(Watched(serve, site, kind))


def check_lingering(watched):
    server = watched.server
    [instance] = server.instances
    [client] = watched.connect_and_be_accepted(1)
    with client, frozen(instance):
        hang_up([client])
        server.wait_for_log(
            rf"from 127.0.0.1:{client.getsockname()[1]} to port {server.port} "
            rf"has been in CLOSE-WAIT for \d+ s: instance {instance} holds it\n"
        )
        later = watched.figures()["closeWaitOldestMs"] + 1200
        wait_until(lambda: watched.figures()["closeWaitOldestMs"] > later, "a tick")
    assert server.log.count("CLOSE-WAIT") == 1


def test_only_the_supervisor_holds_the_probe_and_it_goes_at_exit(serve, site):
    watched = Watched(serve, site, "ebpf")
    server = watched.server
    server.replace()  # These instances are forked with the probe loaded.
    for pid in set(server.pids) - {server.supervisor}:
        assert not watched.bpf_ids("map", pid) | watched.bpf_ids("prog", pid)
        assert not re.search("anon_inode:bpf", Path(f"/proc/{pid}/maps").read_text())
    held = {kind: watched.bpf_ids(kind) for kind in ("prog", "map")}

    def names():
        return {
            each["name"]
            for kind, numbers in held.items()
            for number in numbers
            if "name" in (each := bpftool(kind, "show", "id", str(number)))
        }

    assert names() >= {"velocity_states", "velocity_tasks", "velocity_memory"}
    assert all(name.startswith("velocity_") for name in names())
    server.send_signal(signal.SIGTERM)
    server.wait_for_exit()
    wait_until(lambda: not names(), "the kernel to unload it")


def test_a_reload_switches_the_probe_off_and_on(serve, site):
    watched = Watched(serve, site, "ebpf")
    watched.server.replace({"probe": "off"})
    assert not watched.bpf_ids("prog")
    assert watched.figures()["workersPssKb"] is None
    assert re.search(r"workersPssKb: +unknown\n", watched.status())
    watched.server.replace({"probe": "auto"})
    assert watched.figures()["source"] == "ebpf"
