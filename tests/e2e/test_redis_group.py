"""The consumer group: where it starts, what it takes over, and what trimming does to it."""

import httpx
import pytest

from tests.support.amqp_tap import ACKNOWLEDGED, REFUSED
from tests.support.brokers import STREAM
from tests.support.service import eventually
from tests.support.stack import Stack


@pytest.fixture
def stack(tmp_path, redis_server):
    with Stack(tmp_path, redis=redis_server) as stack:
        yield stack


def send(stack, *notes):
    return [stack.redis.send(note, variables={"Note": note}) for note in notes]


def mailed(stack):
    """Publishes one more event, and gives the notes of what else was sent once nothing is pending."""
    stack.redis.deliver(variables={"Note": "last"})
    eventually(lambda: not stack.redis.client.xpending(STREAM, stack.redis.group)["pending"])
    return sorted(note for mail in stack.sink.mails if (note := mail.text.split()[-1]) != "last")


def read_as(stack, group, count):
    """A consumer of that group takes entries, and is never heard of again."""
    stack.redis.client.xgroup_create(STREAM, group, "0")
    stack.redis.client.xreadgroup(group, "gone", {STREAM: ">"}, count=count)


def test_a_new_group_does_not_start_on_history_and_says_what_the_choices_are(stack):
    send(stack, "old")
    stack.start(wait=False)
    eventually(lambda: stack.logged("part_failing", part="redis"))

    answer = httpx.get(f"{stack.url}/readyz", trust_env=False)
    assert answer.status_code == 503
    assert all(word in answer.text for word in ("POSTBRIDGE_REDIS_START", "'new'", "'all'", "'after:GROUP'"))
    assert (stack.redis.client.xinfo_groups(STREAM), stack.deliveries()) == ([], [])


@pytest.mark.parametrize(("start", "notes"), [("new", []), ("all", ["a", "b"])])
def test_a_new_group_skips_or_mails_history_as_told(stack, start, notes):
    send(stack, "a", "b")
    stack.start(redis_start=start)

    assert mailed(stack) == notes


def test_a_group_that_starts_after_another_takes_what_that_left_and_nothing_that_it_finished(stack):
    done, _stuck, done_later, trimmed, _unread = send(stack, "done", "stuck", "done-later", "trimmed", "unread")
    read_as(stack, "old", 4)
    stack.redis.client.xack(STREAM, "old", done, done_later)
    stack.redis.client.xdel(STREAM, trimmed)

    stack.start(redis_start="after:old", redis_claim_idle_seconds=60)

    assert mailed(stack) == ["stuck", "unread"]
    assert stack.logged("entries_trimmed_unrecorded", entries=1)


def test_starting_after_a_group_that_does_not_exist_is_refused(stack):
    send(stack, "old")
    stack.start(wait=False, redis_start="after:olf")

    [line] = eventually(lambda: stack.logged("part_failing", part="redis"))
    assert "no group 'olf'" in line["problem"]
    assert stack.redis.client.xinfo_groups(STREAM) == []


def test_an_existing_group_carries_on_with_its_backlog_and_a_dead_consumers_entries(stack):
    done, *_ = send(stack, "done", "abandoned", "unread")
    read_as(stack, "postbridge", 2)
    stack.redis.client.xack(STREAM, "postbridge", done)

    stack.start(redis_start="new")

    assert mailed(stack) == ["abandoned", "unread"]


@pytest.mark.parametrize("mishap", ["renamed", "lost"])
def test_a_renamed_or_lost_group_resumes_at_the_saved_position(stack, mishap):
    send(stack, "history")
    stack.start(redis_start="new")
    stack.redis.settled(*send(stack, "sent"))
    stack.stop()
    send(stack, "missed")
    if mishap == "renamed":
        stack.redis.group = "mailer"
    else:
        stack.redis.client.xgroup_destroy(STREAM, "postbridge")

    stack.start(redis_group=stack.redis.group, redis_start="all")

    assert mailed(stack) == ["missed", "sent"]


def test_a_renamed_group_takes_up_the_unfinished_entries_too(stack):
    stack.start(redis_claim_idle_seconds=600)
    unfinished = stack.redis.send("unfinished", to="not-imported-yet")
    stack.redis.settled(*send(stack, "sent"))
    stack.stop()
    stack.redis.group = "mailer"

    stack.start(redis_group="mailer")
    stack.redis.deliver()

    eventually(lambda: stack.redis.client.xpending(STREAM, "mailer")["max"] == unfinished)
    assert len(stack.sink.mails) == 2


def test_a_failed_entry_that_is_read_again_is_not_tried_again(stack):
    refusal = stack.sink.script("rcpt", "550 5.1.1 No such user", times=1)
    stack.start()
    [entry] = send(stack, "refused")
    assert stack.redis.settled(entry) == REFUSED

    stack.redis.client.xgroup_setid(STREAM, "postbridge", "0")

    assert (mailed(stack), refusal.hits) == ([], 1)


def test_entries_trimmed_before_they_were_read_are_counted_in_an_error(stack):
    stack.start().stop()
    send(stack, "a", "b", "c", "d")
    stack.redis.client.xtrim(STREAM, maxlen=1, approximate=False)

    stack.start()

    assert mailed(stack) == ["d"]
    assert [(line["entries"], line["log_level"]) for line in stack.logged("entries_trimmed_unread")] == [(3, "error")]


def test_recorded_entries_outlive_trimming_whether_they_end_sent_or_dead(stack):
    stack.sink.script("rcpt", "550 5.1.1 No such user", recipient="bo@example.com")
    stall = stack.sink.script("greeting", stall=True)
    stack.start()
    send(stack, "kept")
    doomed = stack.redis.send("doomed", to="bo")
    stack.delivery("doomed")

    stack.redis.client.xtrim(STREAM, maxlen=0, approximate=False)
    eventually(lambda: not stack.redis.client.xpending(STREAM, "postbridge")["pending"])
    stall.release()

    stack.delivery("kept", status="sent")
    [dead] = eventually(lambda: stack.redis.dead_entries(doomed))
    assert '"doomed"' in dead["event"]
    assert not stack.logged("entries_trimmed_unrecorded")


def test_with_no_bound_an_entry_is_retried_until_it_goes(stack):
    stack.sink.script("rcpt", "450 4.2.0 Greylisted", times=6)
    stack.start(redis_max_deliveries=0)

    assert stack.redis.deliver("patient") == ACKNOWLEDGED
    assert stack.delivery("patient").attempts == 7


def test_a_failed_attempt_leaves_the_entry_pending_for_one_claim_idle_time(stack):
    stack.start(redis_claim_idle_seconds=600)
    entry = stack.redis.send("early", to="not-imported-yet")

    delivery = stack.delivery("early", attempts=1)

    assert delivery.due_at - stack.timeline("early")[-1].at == pytest.approx(600, abs=30)
    assert stack.redis.settlement(entry) is None
