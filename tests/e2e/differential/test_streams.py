"""The cases that need a hand on an answer while it arrives, in any protocol."""

import pytest

from tests.e2e.differential.pair import comparable, page


@pytest.mark.smoke
def test_flush_streams_each_event_before_the_next_is_made(both):
    def observe(server):
        scratch = both.scratch()
        stream = server.begin(scratch.target("/events.php"))
        head = stream.read_head()
        events = []
        for chunk in stream.read_chunks():
            events.append(chunk)
            scratch.signal(f"seen-{len(events)}")
        return comparable(head), events

    assert both.same(observe)[1] == [b"data: %d\n\n" % n for n in (1, 2, 3)]


def test_only_nginx_must_be_told_to_pass_on_a_flush(both):
    scratch = both.scratch()
    stream = both.velocity.begin(scratch.target("/events.php", buffering="yes"))
    stream.read_head()
    chunks = stream.read_chunks()
    for event in (1, 2, 3):
        assert next(chunks) == b"data: %d\n\n" % event
        scratch.signal(f"seen-{event}")
    assert list(chunks) == []


# In HTTP/2, a reset ends the stream and leaves the connection open.
@pytest.mark.parametrize(
    "leave", ["close", pytest.param("reset", marks=pytest.mark.smoke)]
)
@pytest.mark.parametrize("ignore", [False, True], ids=["stops", "ignore_user_abort"])
def test_a_client_that_leaves(both, leave, ignore):
    def observe(server):
        scratch = both.scratch()
        stream = server.begin(scratch.target("/abort.php", ignore=int(ignore)))
        stream.read_until(b"aborted: 0\n")
        getattr(stream, leave)()
        scratch.signal("gone")
        return scratch.note("ended"), server.get(page("next")).text

    ended = {"aborted": 1, "status": 1, "reached_end": ignore}
    assert both.same(observe) == (ended, "next")


def test_output_short_of_the_content_length_is_seen_to_break_off(both):
    def observe(server):
        short = page("12345", "Content-Length: 9", "X-Accel-Buffering: no")
        with pytest.raises(EOFError):
            server.begin(short).read_response()
        return server.get(page("next")).text

    assert both.same(observe) == "next"


def test_requests_wait_for_a_busy_worker_and_files_do_not(both):
    def observe(server):
        scratch = both.scratch()
        server.get(scratch.target("/finish.php"))  # Holds the one worker.
        streams = [server.begin(page(number)) for number in range(5)]
        assert server.get("/pages/").status == 200
        assert not any(stream.readable() for stream in streams)
        scratch.signal("answered")
        return [stream.read_response().text for stream in streams]

    assert both.same(observe) == ["0", "1", "2", "3", "4"]


def test_early_hints_which_php_fpm_lacks(both):
    stream = both.velocity.begin("/hints.php")
    hints = stream.read_response()
    assert hints.status == 103
    assert hints.header("Link") == "</style.css>; rel=preload; as=style"
    final = stream.read_response()
    assert (final.status, final.text) == (200, "page")
