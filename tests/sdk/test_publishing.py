import asyncio
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from urllib.parse import unquote
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis import Redis

from postbridge_sdk import NOTIFY_EVENTS_STREAM, WireError, parse_entry
from postbridge_sdk.client import NotificationClient, notify_keys
from postbridge_sdk.producer import MAX_LENGTH, AsyncProducer, Producer
from postbridge_sdk.testing import AsyncRecordingProducer, RecordingProducer

BY_HAND = {"event_type": "job.expired", "recipient_user_id": "u-42", "idempotency_key": "k"}
JOB = {"to_owner_id": "u-42", "job_id": "j-7", "posting_id": 1}
ids = st.text(st.sampled_from(":%3A/é\0\ud83d") | st.characters(), min_size=1, max_size=12).filter(str.strip)


def test_each_fact_has_its_type_recipient_key_and_variables():
    recorder = RecordingProducer()
    client = NotificationClient(recorder)

    client.membership_approved(to_member_id=7, group_id="g", request_id="r", group_name="Welders", group_url="url")
    client.join_requested(
        to_owner_id="o", group_id="g", requester_id=7, request_id="r", requester_name="Ada", requests_url="url"
    )
    client.job_expired(**JOB, job_title="Welder", job_url="url")

    assert [(event.type, event.recipient_user_id, event.idempotency_key) for event in recorder.events] == [
        ("group.membership_approved", "7", "group.membership_approved:g:7:r"),
        ("group.join_requested", "o", "group.join_requested:g:7:r:o"),
        ("job.expired", "u-42", "job.expired:j-7:1:u-42"),
    ]
    assert [event.data for event in recorder.events] == [
        {"groupName": "Welders", "groupUrl": "url"},
        {"requesterName": "Ada", "requestsUrl": "url"},
        {"jobTitle": "Welder", "jobUrl": "url"},
    ]


async def test_the_same_fact_stated_twice_has_one_key_and_two_ids():
    recorder = AsyncRecordingProducer()

    await NotificationClient(recorder).job_expired(to_owner_id=UUID(int=1), job_id=7, posting_id=1)
    await NotificationClient(recorder).job_expired(to_owner_id=str(UUID(int=1)), job_id="7", posting_id="1")

    first, second = recorder.events
    assert first.idempotency_key == second.idempotency_key
    assert first.id != second.id


@given(ids, ids, ids)
def test_a_key_gives_its_ids_back_so_no_two_facts_share_one(job, posting, owner):
    key = notify_keys.job_expired(job_id=job, posting_id=posting, owner_id=owner)

    assert [unquote(part, errors="surrogatepass") for part in key.split(":")] == ["job.expired", job, posting, owner]
    assert key.isprintable()


def test_ids_are_escaped_as_encode_uri_component_does_it():
    assert notify_keys.build("a.b", id="-_.!~*'() :/%é") == "a.b:-_.!~*'()%20%3A%2F%25%C3%A9"


@pytest.mark.parametrize("job_id", [None, "", " ", True, 1.0])
def test_what_is_no_id_makes_no_key(job_id):
    with pytest.raises(WireError, match="job_id"):
        notify_keys.job_expired(job_id=job_id, posting_id=1, owner_id=1)


def test_a_join_request_is_not_mailed_to_the_requester():
    with pytest.raises(WireError, match="to_owner_id is the requester"):
        NotificationClient(RecordingProducer()).join_requested(
            to_owner_id=7, requester_id="7", group_id=1, request_id=1
        )


async def test_sync_and_async_producers_write_the_same_entry(redis_url, redis):
    event = BY_HAND | {
        "event_id": "9d1c",
        "occurred_at": datetime(2027, 1, 2, 10, tzinfo=UTC),
        "data": {"price": Decimal("19.90"), "on": date(2027, 1, 2)},
    }
    with Producer(redis_url) as producer:
        first = producer.publish(**event)
    async with AsyncProducer(redis_url) as producer:
        second = await producer.publish(**event)

    envelope = (
        b'{"type":"job.expired","id":"9d1c","occurredAt":"2027-01-02T10:00:00.000Z",'
        b'"recipientUserId":"u-42","idempotencyKey":"k","data":{"price":"19.90","on":"2027-01-02"}}'
    )
    entries = await redis.xrange(NOTIFY_EVENTS_STREAM)
    assert entries == [(first.encode(), {b"event": envelope}), (second.encode(), {b"event": envelope})]


async def test_publishing_trims_the_stream(redis, stream):
    await redis.eval("for n = 1, ARGV[1] do redis.call('XADD', KEYS[1], '*', 'n', n) end", 1, stream, 11_000)

    await NotificationClient(AsyncProducer(redis, stream=stream)).job_expired(**JOB)

    assert MAX_LENGTH <= await redis.xlen(stream) <= 10_100
    [(_, newest)] = await redis.xrevrange(stream, count=1)
    assert parse_entry(newest).recipient_user_id == "u-42"


async def test_a_burst_larger_than_the_connection_pool_is_published_whole(redis_url, redis):
    async with AsyncProducer(redis_url) as producer:
        await asyncio.gather(*(producer.publish(**BY_HAND) for _ in range(300)))

    assert await redis.xlen(NOTIFY_EVENTS_STREAM) == 300


def test_a_client_of_your_own_is_used_as_it_is_and_left_open(redis_url):
    with Redis.from_url(redis_url, decode_responses=True) as mine:
        connection = mine.client_id()
        with Producer(mine) as producer:
            entry_id = producer.publish(**BY_HAND)

        [(stored_id, fields)] = mine.xrange(NOTIFY_EVENTS_STREAM)
        assert (stored_id, json.loads(fields["event"])["data"], mine.client_id()) == (entry_id, {}, connection)


@pytest.mark.parametrize(
    "change",
    [
        {"event_type": "job.expird"},
        {"idempotency_key": ""},
        {"recipient_user_id": 42},
        {"occurred_at": datetime.fromisoformat("2027-01-02T10:00")},
        {"data": ["not", "an", "object"]},
        {"data": {"n": float("nan")}},
        {"data": {"n": Decimal("NaN")}},
        {"data": {"n": object()}},
        {"data": {"n": "x" * 2**20}},
        {"data": {"n": json.loads("[" * 40 + "]" * 40)}},
    ],
)
async def test_what_the_service_would_refuse_is_not_published(redis, stream, change):
    with pytest.raises(WireError):
        await AsyncProducer(redis, stream=stream).publish(**BY_HAND | change)

    assert await redis.xlen(stream) == 0
