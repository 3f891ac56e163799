import asyncio

import pytest
from redis.exceptions import ResponseError

from postbridge_sdk.streams import ConsumerGroup, GroupMissingError, StartError, connect, start_position


@pytest.fixture
def member(redis, stream):
    def member(consumer="one", group="mail"):
        return ConsumerGroup(redis, stream=stream, group=group, consumer=consumer, dead_stream=f"{stream}.dead")

    return member


@pytest.fixture
async def group(member):
    group = member()
    await group.create("0")
    return group


@pytest.fixture
def add(redis, stream):
    async def add(count):
        return [(await redis.xadd(stream, {"n": n})).decode() for n in range(count)]

    return add


@pytest.fixture
def trim_to(redis, stream):
    return lambda length: redis.xtrim(stream, maxlen=length, approximate=False)


async def ids_read(group):
    return [entry.id for entry in (await group.read(1000, 0)).entries]


async def test_creating_a_group_again_does_not_move_it(member, add):
    group = member()
    assert (await group.exists(), await group.stream_is_empty(), await group.last_entry_id()) == (False, True, "0-0")
    await group.create("0")
    ids = await add(2)

    await group.create(ids[-1])

    assert (await group.exists(), await group.stream_is_empty(), await group.last_entry_id()) == (True, False, ids[-1])
    assert await ids_read(group) == ids


async def test_a_url_cannot_change_the_shape_of_replies(redis_url, redis, stream, group):
    await redis.xadd(stream, {b"\xff": b"\xfe"})
    async with connect(f"{redis_url}?protocol=3&decode_responses=true") as other:
        reader = ConsumerGroup(other, stream=stream, group="mail", consumer="two", dead_stream="unused")

        assert (await reader.read(1, 0)).entries[0].fields == {b"\xff": b"\xfe"}


async def test_a_waiting_read_wakes_for_a_new_entry(group, add):
    assert await group.read(10, 0.01) == ([], 0)
    reading = asyncio.create_task(group.read(10, 600))
    assert not (await asyncio.wait([reading], timeout=0.05))[0]

    ids = await add(1)

    assert [entry.id for entry in (await reading).entries] == ids


async def test_each_gap_is_counted_once_whichever_consumer_reads(group, member, add, trim_to):
    counted = []
    for reader, added, kept in [(group, 8, 3), (member("two"), 6, 2), (group, 3, 0), (member("two"), 2, 2)]:
        await add(added)
        await trim_to(kept)
        counted.append([(await reader.read(1, 0)).trimmed, (await group.read(10, 0)).trimmed])

    assert counted == [[5, 0], [4, 0], [3, 0], [0, 0]]


@pytest.mark.parametrize(("start_after", "lost"), [(0, 246), (119, 127), (247, 0), (249, 0)])
async def test_a_gap_before_the_first_read_is_counted_from_the_start_position(member, add, trim_to, start_after, lost):
    ids = await add(250)
    await member().create(ids[start_after])
    await trim_to(3)

    assert (await member().read(10, 0)).trimmed == lost


async def test_history_trimmed_before_the_group_existed_is_no_loss(member, add, trim_to):
    await add(5)
    await trim_to(2)
    await member().create("0")

    assert (await member().read(10, 0)).trimmed == 0


async def test_a_lost_group_is_reported_as_such(redis, stream, group):
    await redis.delete(stream)

    with pytest.raises(GroupMissingError):
        await group.read(1, 0)
    with pytest.raises(GroupMissingError):
        await anext(group.claim_idle(0, 10))


async def test_claiming_looks_past_a_long_stretch_of_busy_entries(redis, stream, group, member, add):
    ids = await add(40)
    await group.read(40, 0)
    await redis.xclaim(stream, "mail", "one", 0, ids[-1:], idle=3_600_000)

    pages = [page async for page in member("two").claim_idle(600, 1)]

    assert [entry.id for entries, _ in pages for entry in entries] == ids[-1:]


async def test_claiming_names_entries_trimmed_while_pending_once(group, member, add, trim_to):
    ids = await add(3)
    await group.read(3, 0)
    await trim_to(1)

    first, second = [await anext(member("two").claim_idle(0, 10)) for _ in range(2)]

    assert ([entry.id for entry in first[0]], first[1], second[1]) == (ids[2:], ids[:2], [])


async def test_start_choices(redis, stream, group, member):
    ids = [(await redis.xadd(stream, {"n": 1}, id=entry_id)).decode() for entry_id in ("1-0", "2-0", "2-1", "3-0")]

    async def first_read(name, choice):
        successor = member(group=name)
        await successor.create(await start_position(successor, choice))
        return await ids_read(successor)

    assert await first_read("a", "new") == []
    assert await first_read("b", "all") == ids


@pytest.mark.parametrize("choice", ["", "$", "after:", "after:nobody"])
async def test_a_start_that_names_no_position_is_refused(group, choice):
    with pytest.raises(StartError):
        await start_position(group, choice)


@pytest.mark.parametrize("trimmed", [False, True])
async def test_racing_consumers_make_one_dead_entry(redis, group, member, add, trim_to, trimmed):
    await add(1)
    [entry] = (await group.read(1, 0)).entries
    if trimmed:
        await trim_to(0)
        assert [page async for page in group.claim_idle(0, 10)] == [([], [entry.id])]

    copied = await asyncio.gather(*(member(name).dead_letter(entry, reason="why", attempts=5) for name in "abc"))

    [(_, dead)] = await redis.xrange(group.dead_stream)
    marks = {b"deadSourceId": entry.id.encode(), b"deadGroup": b"mail", b"deadReason": b"why", b"deadAttempts": b"5"}
    assert dead == entry.fields | marks
    assert (sum(copied), await group.times_delivered(entry.id)) == (1, 0)


async def test_an_entry_with_ten_thousand_fields_is_dead_lettered_whole(redis, stream, group):
    fields = {b"f%d" % n: b"v" for n in range(10_000)}
    await redis.xadd(stream, fields)
    [entry] = (await group.read(1, 0)).entries

    await group.dead_letter(entry, reason="wide", attempts=1)

    [(_, dead)] = await redis.xrange(group.dead_stream)
    assert dead.items() > fields.items()


async def test_an_entry_stays_pending_when_the_dead_stream_refuses_it(redis, stream, group):
    await redis.set(group.dead_stream, "not a stream")
    await redis.xadd(stream, {"event": "canary"})
    [entry] = (await group.read(1, 0)).entries

    with pytest.raises(ResponseError) as refusal:
        await group.dead_letter(entry, reason="why", attempts=1)

    assert await group.times_delivered(entry.id) == 1
    assert "canary" not in str(refusal.value)


async def test_a_full_server_is_still_drained_and_loses_nothing(redis, group, add, trim_to):
    await add(3)
    await trim_to(2)
    await redis.config_set("maxmemory", 1)
    try:
        await group.create("0")
        (done, doomed), trimmed = await group.read(10, 0)
        await group.ack([done.id])
        with pytest.raises(ResponseError):
            await group.dead_letter(doomed, reason="why", attempts=1)
    finally:
        await redis.config_set("maxmemory", 0)

    assert (trimmed, await group.times_delivered(done.id), await group.times_delivered(doomed.id)) == (1, 0, 1)


async def test_only_idle_consumers_with_nothing_pending_are_forgotten(redis, stream, group, member, add):
    ids = await add(2)
    await member("busy").read(1, 0)
    await member("done").read(1, 0)
    await group.ack(ids[1:])

    assert (await group.forget_idle_consumers(600), await group.forget_idle_consumers(0)) == (0, 1)
    assert [consumer["name"] for consumer in await redis.xinfo_consumers(stream, "mail")] == [b"busy"]
