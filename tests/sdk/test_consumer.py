import asyncio
from contextlib import asynccontextmanager

import pytest

from postbridge_sdk.consumer import Consumer
from postbridge_sdk.producer import AsyncProducer
from postbridge_sdk.streams import StartError


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr("postbridge_sdk.consumer._PAUSE_SECONDS", 0.02)


@pytest.fixture
def publish(redis, stream):
    async def publish(*keys):
        for key in keys:
            await AsyncProducer(redis, stream=stream).publish("job.expired", recipient_user_id="u", idempotency_key=key)

    return publish


@pytest.fixture
def seen():
    return []


@pytest.fixture
def running(redis_url, stream, seen):
    """Runs a consumer whose handler notes each key, and fails on the key "bad"."""

    def note(event):
        seen.append(event.idempotency_key)
        if event.idempotency_key == "bad":
            raise KeyError(event.idempotency_key + "-canary")

    @asynccontextmanager
    async def running(handler=note, **options):
        consumer = Consumer(redis_url, handler, stream=stream, **{"group": "mirror", "start": "all"} | options)
        task = asyncio.create_task(consumer.run())
        try:
            yield consumer
        finally:
            consumer.stop()
            await task

    return running


async def pending(redis, stream):
    return (await redis.xpending(stream, "mirror"))["pending"]


async def dead(redis, stream):
    return [(fields[b"deadReason"], fields[b"deadAttempts"]) for _, fields in await redis.xrange(f"{stream}.dead")]


async def test_the_start_counts_once_and_the_backlog_is_read_after_downtime(running, publish, seen, redis, stream):
    await publish("history")
    async with running(start="new"):
        pass
    await publish("a", "b")

    async with running(start="new"):
        await until(lambda: len(seen) == 2)

    assert (seen, await pending(redis, stream)) == (["a", "b"], 0)


async def test_a_start_after_a_group_takes_only_what_it_left(running, publish, seen, redis, stream):
    await publish("done", "pending", "done since", "unread")
    await redis.xgroup_create(stream, "old", "0")
    ids = [entry_id for entry_id, _ in await redis.xrange(stream)]
    await redis.xreadgroup("old", "worker", {stream: ">"}, count=3)
    await redis.xack(stream, "old", ids[0], ids[2])

    async with running(start="after:old", max_deliveries=1):
        await until(lambda: "unread" in seen)

    assert (seen, await pending(redis, stream)) == (["pending", "unread"], 0)


async def test_a_start_after_a_missing_group_fails_the_run(running):
    with pytest.raises(StartError):
        async with running(start="after:nobody"):
            pass


async def test_a_stop_finishes_the_entry_in_hand_and_takes_no_other(running, publish, seen, redis, stream):
    await publish("a", "b")
    release = asyncio.Event()

    async def slow(event):
        seen.append(event.idempotency_key)
        await release.wait()

    async with running(slow) as consumer:
        await until(lambda: seen)
        assert await pending(redis, stream) == 1
        consumer.stop()
        release.set()

    assert (seen, await pending(redis, stream)) == (["a"], 0)


async def test_a_failing_entry_gets_five_tries_and_holds_up_no_other(running, publish, seen, redis, stream, caplog):
    await publish("bad", "good")

    async with running(claim_idle_seconds=0.02):
        await until(lambda: seen.count("bad") == 5 and "good" in seen)

    assert (await dead(redis, stream), await pending(redis, stream)) == ([(b"handler_failed: KeyError", b"5")], 0)
    assert "KeyError" in caplog.text
    assert "bad-canary" not in caplog.text


async def test_a_limit_of_zero_retries_for_ever(running, publish, seen, redis, stream):
    await publish("bad")

    async with running(claim_idle_seconds=0.01, max_deliveries=0):
        await until(lambda: len(seen) > 8)

    assert (await dead(redis, stream), await pending(redis, stream)) == ([], 1)


async def test_an_invalid_entry_goes_to_the_dead_stream_at_once(running, publish, seen, redis, stream):
    await redis.xadd(stream, {"event": b"\xff"})
    await publish("good")

    async with running():
        await until(lambda: seen)

    assert await dead(redis, stream) == [(b"malformed_json: The event is not UTF-8 text.", b"1")]


async def test_a_dead_consumer_s_entries_are_taken_over_within_the_limit(running, publish, seen, redis, stream):
    await publish("deadly", "left")
    await redis.xgroup_create(stream, "mirror", "0")
    [(_, [(deadly, _), _])] = await redis.xreadgroup("mirror", "crashed", {stream: ">"})
    await redis.xclaim(stream, "mirror", "crashed", 0, [deadly], retrycount=5, idle=1000)

    async with running(claim_idle_seconds=0.02):
        await until(lambda: seen)

    assert (seen, await dead(redis, stream)) == (["left"], [(b"consumer_lost", b"5")])


async def test_a_lost_group_resumes_without_history_and_without_a_gap(running, publish, seen, redis, stream):
    await publish("history")
    async with running(start="new"):
        pass

    async with running(start="new"):
        await publish("before")
        await until(lambda: seen)
        await redis.xgroup_destroy(stream, "mirror")
        await publish("after")
        await until(lambda: "after" in seen)

    assert set(seen) == {"before", "after"}


async def test_a_lost_connection_does_not_end_the_run(running, publish, seen, redis):
    async with running(claim_idle_seconds=0.2):
        await publish("before")
        await until(lambda: seen)
        assert await redis.client_kill_filter(_type="normal", skipme=True)
        await publish("after")
        await until(lambda: "after" in seen)


async def test_trimmed_entries_are_logged_as_an_error(running, publish, seen, redis, stream, caplog):
    async with running():
        pass
    await publish("lost", "lost too", "kept")
    await redis.xtrim(stream, maxlen=1, approximate=False)

    async with running():
        await until(lambda: seen)

    assert [(record.levelname, record.getMessage()) for record in caplog.records if "consumer" in record.name] == [
        ("ERROR", "2 entries were trimmed before group mirror read them")
    ]
