"""Messages byte for byte as .NET and ioredis write them, and exactly what comes back."""

import json
import re
from datetime import UTC, datetime

import pytest

from tests.support.amqp_tap import ACKNOWLEDGED, REFUSED
from tests.support.brokers import REPLY_QUEUE, unique
from tests.support.stack import Stack

# System.Text.Json's defaults: no white space, explicit nulls, decimals with their scale, and \uXXXX for whatever is
# not ASCII or means something in HTML.
DOTNET_FIELDS = (
    rb'"ServiceName":"Shop","TemplateKey":"Receipt","LanguageCode":"en","RecipientEmail":"zoe\u002Bshop@example.com",'
    rb'"RecipientName":"Zo\u00EB O\u0027Brien","Variables":{"Item":"\u003Cb\u003ETea \u0026 cake \uD83C\uDF70",'
    rb'"Total":19.90,"Points":0,"Gift":false,"Coupon":null,"OrderId":9007199254740993}'
)
DOTNET_CONTEXT = b'"CorrelationContext":{"CorrelationId":"%b","ReplyTo":"shop.email-results"}'
DOTNET_BODIES = {
    "flat": b"{" + DOTNET_CONTEXT + b"," + DOTNET_FIELDS + b"}",
    "with a BOM": b"\xef\xbb\xbf{" + DOTNET_CONTEXT + b"," + DOTNET_FIELDS + b"}",
    "with unknown fields": b'{"$type":"SendEmail",' + DOTNET_FIELDS + b',"Data":null,' + DOTNET_CONTEXT + b"}",
    "in Data": b"{" + DOTNET_CONTEXT + b',"Data":{' + DOTNET_FIELDS + b"}}",
}
RECEIPT = "{{ Item }}|{{ Total }}|{{ Points }}|{{ Gift }}|{{ Coupon }}|{{ OrderId }}"

# JSON.stringify: no white space, and UTF-8 as it is.
NODE_DATA = '{"Item":"Schweißer <m/w> 🔧","Total":19.9,"Points":0,"Gift":false,"Coupon":null,"OrderId":7}'
NODE_ENVELOPE = (
    '{"type":"Receipt","id":"9d1c","occurredAt":"2027-01-02T10:00:00.000Z","recipientUserId":"ada",'
    '"idempotencyKey":"KEY","data":' + NODE_DATA + "}"
)
NODE_FIELDS = {
    "type": "Receipt",
    "id": "9d1c",
    "occurredAt": "2027-01-02T10:00:00.000Z",
    "recipientUserId": "ada",
    "idempotencyKey": "KEY",
    "data": NODE_DATA,
}
NODE_ENTRIES = {"event": {"event": NODE_ENVELOPE}, "payload": {"payload": NODE_ENVELOPE}, "field per key": NODE_FIELDS}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, rabbitmq, redis_server):
    with Stack(tmp_path_factory.mktemp("stack"), rabbitmq=rabbitmq, redis=redis_server) as stack:
        required = ("Item", "Total", "Points", "Gift")
        stack.add_template("Receipt", text=RECEIPT, html=f"<p>{RECEIPT}</p>", required=required, optional=())
        yield stack.start()


@pytest.fixture
def stack(shared):
    shared.sink.behave()
    shared.sink.mails.clear()
    shared.lift_suppressions()
    return shared


def publish(stack, body, **properties):
    copy = unique("c")
    return stack.rabbit.publish(body.replace(b"%b", copy.encode()), copy=copy, **properties)


def keyed(fields, key):
    return {name: value.replace("KEY", key) for name, value in fields.items()}


def without_time(body):
    written = re.search(rb'"Timestamp":"([\d-]{10}T[\d:.]+Z)"', body)[1]
    assert abs(datetime.now(UTC) - datetime.fromisoformat(written.decode())).total_seconds() < 120
    return body.replace(written, b"TIME").decode()


@pytest.mark.parametrize("layout", DOTNET_BODIES)
def test_a_dotnet_request_becomes_the_mail_that_was_meant(stack, layout):
    assert stack.rabbit.settled(publish(stack, DOTNET_BODIES[layout])) == ACKNOWLEDGED

    [mail] = stack.sink.mails
    assert mail.recipient == "zoe+shop@example.com"
    assert mail.message["To"].addresses[0].display_name == "Zoë O'Brien"
    assert mail.message["Subject"] == "Hello Zoë O'Brien"
    assert mail.text.strip() == "<b>Tea & cake 🍰|19.90|0|false||9007199254740993"
    assert "&lt;b&gt;Tea &amp; cake 🍰|19.90|" in mail.html


def test_a_number_keeps_its_written_form_through_a_retry(stack):
    stack.sink.script("rcpt", "450 4.2.0 Greylisted", times=1)

    assert stack.rabbit.settled(publish(stack, DOTNET_BODIES["flat"])) == ACKNOWLEDGED
    assert "|19.90|0|false||9007199254740993" in stack.sink.mails[0].text


def test_the_positive_result(stack):
    copy = publish(stack, DOTNET_BODIES["flat"], message_id="0b9d6c1e-5f0a-4c56-9a57-3f1d2e7b8a90")
    stack.rabbit.result(copy)

    [message] = stack.rabbit.results_for(copy)
    assert (message.exchange, message.routing_key, message.delivery_mode) == ("", REPLY_QUEUE, 2)
    assert (message.type, message.content_type) == ("Notification.SendEmailResult.v1", "application/json")
    assert without_time(message.body) == (
        f'{{"CorrelationContext":{{"CorrelationId":"{copy}","ReplyTo":"shop.email-results"}},'
        '"MessageId":"0b9d6c1e-5f0a-4c56-9a57-3f1d2e7b8a90","ServiceName":"Shop","TemplateKey":"Receipt",'
        '"Success":true,"Status":"sent","ErrorMessage":null,"Timestamp":"TIME"}'
    )


def test_the_negative_result_of_a_request_in_data(stack):
    stack.sink.script("rcpt", "550 5.1.1 <zoe+shop@example.com>: User unknown at mx.example.com")
    copy = publish(stack, DOTNET_BODIES["in Data"], message_id="outbox-18")
    stack.rabbit.result(copy)

    assert without_time(stack.rabbit.results_for(copy)[0].body) == (
        f'{{"CorrelationContext":{{"CorrelationId":"{copy}","ReplyTo":"shop.email-results"}},'
        '"Data":{"MessageId":"outbox-18","ServiceName":"Shop","TemplateKey":"Receipt","Success":false,'
        '"Status":"failed","ErrorMessage":"The SMTP server rejected the recipient. '
        'Its reply to the recipient (RCPT TO): 550 5.1.1 <[hidden]>: User unknown at [hidden]",'
        '"Timestamp":"TIME"}}'
    )


@pytest.mark.parametrize("context", [b'{"CorrelationId":"c","ReplyTo":null}', b'{"CorrelationId":"c"}'])
def test_reply_to_may_be_null_or_absent(stack, context):
    body = b'{"CorrelationContext":' + context + b"," + DOTNET_FIELDS + b"}"

    assert stack.rabbit.settled(publish(stack, body)) == ACKNOWLEDGED
    assert len(stack.sink.mails) == 1


@pytest.mark.parametrize(
    ("fields", "reason", "named"),
    [
        *(
            ({field: value}, "invalid_field", field)
            for field in ("ServiceName", "TemplateKey", "LanguageCode", "RecipientEmail", "RecipientName")
            for value in (None, " ")
        ),
        ({"Variables": None}, "invalid_field", "Variables"),
        ({"Variables": []}, "invalid_field", "Variables"),
        ({"RecipientEmail": "ada.example.com"}, "invalid_address", "address"),
        ({"RecipientEmail": "ada@example.com, bo@example.com"}, "invalid_address", "address"),
    ],
    ids=str,
)
def test_a_request_with_a_bad_field_is_rejected_and_answered_with_the_cause(stack, fields, reason, named):
    key = unique()
    copy = stack.rabbit.send(key, **fields)

    assert stack.rabbit.settled(copy) == REFUSED
    result = stack.rabbit.result(copy)
    assert (result["MessageId"], result["Success"], result["Status"]) == (key, False, "rejected")
    assert named in result["ErrorMessage"]
    assert (stack.delivery(key).reason, stack.sink.mails) == (reason, [])


@pytest.mark.parametrize(
    ("properties", "reason"),
    [
        ({"type": "Notification.SendEmail.v2"}, "unsupported_type"),
        ({"type": None}, "unsupported_type"),
        ({"message_id": None}, "missing_message_id"),
        ({"message_id": " "}, "missing_message_id"),
    ],
    ids=str,
)
def test_a_request_with_bad_properties_is_rejected_and_answered(stack, properties, reason):
    copy = publish(stack, DOTNET_BODIES["flat"], **properties)

    assert stack.rabbit.settled(copy) == REFUSED
    assert stack.rabbit.result(copy)["Status"] == "rejected"
    assert [each.reason for each in stack.deliveries() if each.correlation_id == copy] == [reason]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "malformed_json"),
        (b"[]", "malformed_json"),
        (DOTNET_BODIES["flat"][:-9], "malformed_json"),
        (DOTNET_BODIES["flat"].decode().encode("utf-16"), "malformed_json"),
        (re.sub(rb'"([A-Z])', lambda found: found[0].lower(), DOTNET_BODIES["flat"]), "invalid_field"),
        (DOTNET_BODIES["flat"].replace(b"%b", b""), "invalid_field"),
        (DOTNET_BODIES["flat"].replace(b"Tea", b"a" * 2**20), "too_large"),
    ],
    ids=["empty", "an array", "cut short", "UTF-16", "camelCase", "no CorrelationId", "over 1 MiB"],
)
def test_an_unreadable_body_is_kept_as_rejected_and_nacked(stack, body, reason):
    key = unique()

    assert stack.rabbit.settled(publish(stack, body, message_id=key)) == REFUSED
    assert (stack.delivery(key).status, stack.delivery(key).reason) == ("rejected", reason)


@pytest.mark.parametrize("layout", NODE_ENTRIES)
def test_an_ioredis_entry_becomes_the_mail_that_was_meant(stack, layout):
    entry = stack.redis.publish(keyed(NODE_ENTRIES[layout], unique()))

    assert stack.redis.settled(entry) == ACKNOWLEDGED
    [mail] = stack.sink.mails
    assert (mail.recipient, mail.text.strip()) == ("ada@example.com", "Schweißer <m/w> 🔧|19.9|0|false||7")


def test_both_layouts_of_one_event_are_the_same_content(stack):
    key = unique()
    for fields in NODE_ENTRIES.values():
        stack.redis.settled(stack.redis.publish(keyed(fields, key)))

    assert [entry.what for entry in stack.timeline(key)] == ["received", "sent", "repeated", "repeated"]


@pytest.mark.parametrize("layout", ["event", "field per key"])
def test_the_dead_entry_which_can_be_put_back_as_it_is(stack, layout):
    stack.sink.script("rcpt", "550 5.1.1 No such user", times=1)
    fields = keyed(NODE_ENTRIES[layout], unique())
    entry = stack.redis.publish(fields)

    assert stack.redis.settled(entry) == REFUSED
    [dead] = stack.redis.dead_entries(entry)
    assert dead == {
        **fields,
        "deadSourceId": entry,
        "deadGroup": "postbridge",
        "deadReason": "recipient_refused: The SMTP server rejected the recipient. "
        "Its reply to the recipient (RCPT TO): 550 5.1.1 No such user",
        "deadAttempts": "1",
    }
    assert stack.redis.settled(stack.redis.publish(dead)) == ACKNOWLEDGED
    assert len(stack.sink.mails) == 1


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"event": "[object Object]"}, "malformed_json"),
        ({**NODE_FIELDS, "data": "[object Object]"}, "malformed_json"),
        ({**NODE_FIELDS, "occurredAt": "yesterday"}, "invalid_field: occurredAt"),
        ({**NODE_FIELDS, "type": "job.renamed"}, "no_route"),
        *(
            ({"event": json.dumps({**json.loads(NODE_ENVELOPE), field: None})}, f"invalid_field: {field}")
            for field in NODE_FIELDS
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_entry_that_can_never_succeed_is_dead_at_once(stack, fields, reason):
    fields = keyed(fields, unique())
    entry = stack.redis.publish(fields)

    assert stack.redis.settled(entry) == REFUSED
    [dead] = stack.redis.dead_entries(entry)
    assert dead.items() >= {**fields, "deadAttempts": "0"}.items()
    assert dead["deadReason"].startswith(reason)
