import json
from datetime import UTC, datetime
from decimal import Decimal
from enum import StrEnum

import pytest
from hypothesis import given
from hypothesis import strategies as st

from postbridge_sdk import (
    MAX_DEPTH,
    MAX_MESSAGE_BYTES,
    NOTIFY_ROUTES,
    NotifyEvent,
    NotifyRoute,
    WireError,
    define_routes,
    parse_entry,
    parse_notify_event,
    route_for,
)

# As JSON.stringify writes it.
ENVELOPE = (
    b'{"type":"job.expired","id":"9d1c","occurredAt":"2027-01-02T10:00:00.000Z",'
    b'"recipientUserId":"u-42","idempotencyKey":"job.expired:j-7","data":{"jobTitle":"Welder"}}'
)
FLAT = {
    key.encode(): (json.dumps(value) if key == "data" else value).encode()
    for key, value in json.loads(ENVELOPE).items()
}
IDENTIFIERS = {"type": "job.expired", "id": "9d1c", "recipient_user_id": "u-42", "idempotency_key": "job.expired:j-7"}
EVENT = NotifyEvent(**IDENTIFIERS, occurred_at=datetime(2027, 1, 2, 10, tzinfo=UTC), data={"jobTitle": "Welder"})


@pytest.fixture(params=["one field", "a field per key"])
def with_data(request):
    if request.param == "one field":
        return lambda data: {b"event": ENVELOPE.replace(b'{"jobTitle":"Welder"}', data)}
    return lambda data: FLAT | {b"data": data}


def changed(**keys):
    return json.dumps(json.loads(ENVELOPE) | keys)


def refusal(parse, message):
    with pytest.raises(WireError) as raised:
        parse(message)
    return raised.value


@pytest.mark.parametrize(
    "fields",
    [
        {b"event": ENVELOPE},
        {b"any name": b"\xef\xbb\xbf" + ENVELOPE},
        {b"type": b"job.expired", b"payload": ENVELOPE, b"deadReason": b"put back"},
        FLAT,
        FLAT | {b"trace": b"\xff"},
    ],
)
def test_every_layout_gives_the_same_event(fields):
    assert parse_entry(fields) == EVENT


def test_an_envelope_may_be_text_or_already_decoded():
    assert parse_notify_event(ENVELOPE.decode()) == parse_notify_event(json.loads(ENVELOPE)) == EVENT


@pytest.mark.parametrize("written", ["2027-01-02T12:00:00+02:00", "2027-01-02T10:00:00.0000000", "2027-01-02T10:00Z"])
def test_times_are_read_as_utc(written):
    assert parse_notify_event(changed(occurredAt=written)) == EVENT


@pytest.mark.parametrize("key", ["type", "id", "occurredAt", "recipientUserId", "idempotencyKey", "data"])
@pytest.mark.parametrize("value", [None, " ", 7, ["canary"], "canary\0", "canary\ud83d", "canary" * 200])
def test_a_bad_field_is_named_and_its_value_is_not(key, value):
    error = refusal(parse_notify_event, changed(**{key: value}))

    assert str(error).startswith(f"{key} ")
    assert "canary" not in repr(error)


def test_only_usable_identifiers_are_salvaged():
    expected = {"type": "job.expired", "idempotency_key": "job.expired:j-7"}

    assert refusal(parse_notify_event, changed(id="a\nb", recipientUserId=42)).salvaged == expected
    assert refusal(parse_entry, FLAT | {b"id": b"\xff", b"recipientUserId": b""}).salvaged == expected


@pytest.mark.parametrize("value", [b"NaN", b"-Infinity", b"1e999", b"9" * 401, b"0." + b"9" * 401, b'"\xff"'])
def test_a_value_that_json_should_not_hold_is_refused_and_the_event_still_identified(with_data, value):
    error = refusal(parse_entry, with_data(b'{"n":%b}' % value))

    assert (error.cause, error.salvaged) == ("malformed_json", IDENTIFIERS)


def test_nesting_is_accepted_up_to_the_limit(with_data):
    def nested(depth):
        return with_data(b'{"n":%b%b}' % (b"[" * (depth - 2), b"]" * (depth - 2)))

    assert "n" in parse_entry(nested(MAX_DEPTH)).data
    assert refusal(parse_entry, nested(MAX_DEPTH + 1)).cause == "too_large"
    assert refusal(parse_entry, nested(100_000)).cause == "too_large"


def test_size_is_accepted_up_to_the_limit_and_brackets_in_text_are_not_nesting(with_data):
    assert "n" in parse_entry(with_data(b'{"n":"%b"}' % (b"[" * (MAX_MESSAGE_BYTES - 200)))).data
    assert refusal(parse_entry, with_data(b'{"n":"%b"}' % (b"x" * MAX_MESSAGE_BYTES))).cause == "too_large"


def test_half_an_emoji_is_mended_and_a_whole_one_kept(with_data):
    event = parse_entry(with_data(rb'{"a\ud83d":[{"b":"\uD83D\uDE00\uD83D"}]}'))

    assert event.data == {"a\ufffd": [{"b": "😀\ufffd"}]}


def test_a_price_can_be_kept_as_written(with_data):
    assert str(parse_entry(with_data(b'{"price":19.90}'), parse_float=Decimal).data["price"]) == "19.90"


@given(st.integers(0, len(ENVELOPE)), st.integers(0, 8), st.binary(max_size=4), st.sampled_from(list(FLAT)))
def test_damage_gives_an_event_or_a_one_line_wire_error(at, cut, noise, key):
    for fields in ({b"event": ENVELOPE[:at] + noise + ENVELOPE[at + cut :]}, FLAT | {key: noise}):
        try:
            line = parse_entry(fields).idempotency_key
        except WireError as error:
            line = str(error)
        assert "\n" not in line


def test_the_built_in_routes():
    assert {
        "group.membership_approved": NotifyRoute("group-membership-approved", "notifications", "groupActivity"),
        "group.join_requested": NotifyRoute("group-join-requested", "notifications", "groupActivity"),
        "job.expired": NotifyRoute("job-expired", "notifications", "jobActivity"),
    } == NOTIFY_ROUTES


def test_a_type_without_a_built_in_route_still_parses():
    assert route_for(parse_notify_event(changed(type="invoice.paid")).type) is None


def test_a_table_that_misses_a_type_cannot_be_defined():
    class Billing(StrEnum):
        PAID = "invoice.paid"
        LATE = "invoice.late"

    with pytest.raises(LookupError, match=r"no route for invoice\.late"):
        define_routes(Billing, {Billing.PAID: NotifyRoute("paid", "transactional", "billing")})
