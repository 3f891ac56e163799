import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from postbridge_sdk import WireError
from postbridge_sdk.send_email import (
    REQUEST_TYPE,
    SendEmailRequest,
    SendEmailResult,
    encode_request,
    encode_result,
    parse_request,
    parse_result,
)

CONTEXT = {"CorrelationId": "c-17", "ReplyTo": "results"}
FIELDS = {
    "ServiceName": "Shop",
    "TemplateKey": "Shipped",
    "LanguageCode": "en",
    "RecipientEmail": "ada+shop@example.com",
    "RecipientName": "Ada 😀",
    "Variables": {"Message": "<Hi>"},
}
SHARED = {"correlation_id": "c-17", "reply_to": "results", "service_name": "Shop", "template_key": "Shipped"}
REQUEST = SendEmailRequest(
    **SHARED,
    message_id="m-1",
    language_code="en",
    recipient_email="ada+shop@example.com",
    recipient_name="Ada 😀",
    variables={"Message": "<Hi>"},
)
RESULT = SendEmailResult(
    **SHARED,
    message_id="m-1",
    success=False,
    status="failed",
    error_message="No such mailbox.",
    timestamp=datetime(2027, 1, 2, 10, tzinfo=UTC),
)


def body(context=CONTEXT, **fields):
    return json.dumps({"CorrelationContext": context, **FIELDS, **fields}).encode()


def parse(body, message_type=REQUEST_TYPE, message_id="m-1"):
    return parse_request(body, message_type=message_type, message_id=message_id)


def refusal(body, **properties):
    with pytest.raises(WireError) as raised:
        parse(body, **properties)
    return raised.value


def test_a_request_as_dotnet_writes_it():
    written = b"\xef\xbb\xbf" + (
        rb'{"CorrelationContext":{"CorrelationId":"c-17","ReplyTo":null},"Data":{"ServiceName":"Shop",'
        rb'"TemplateKey":"Shipped","LanguageCode":"en","RecipientEmail":"ada\u002Bshop@example.com",'
        rb'"RecipientName":"Ada \uD83D\uDE00","Variables":{"Message":"\u003CHi\u003E"},"Unknown":0}}'
    )

    assert parse(written) == replace(REQUEST, reply_to=None, wrapped=True)


def test_fields_at_the_top_win_over_an_unrelated_data_object():
    assert parse(body(Data={"Trace": 1})) == REQUEST


def test_the_language_code_is_passed_on_untrimmed():
    assert parse(body(LanguageCode=" RU\t")).language_code == " RU\t"


def test_half_an_emoji_in_a_name_is_mended():
    assert parse(body(RecipientName="Ada \ud83d")).recipient_name == "Ada \ufffd"


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("value", [None, "", " ", ["canary"]])
def test_a_bad_field_is_named_and_the_request_can_still_be_answered(field, value):
    error = refusal(body(**{field: value}))

    assert (error.cause, str(error).split()[0]) == ("invalid_field", field)
    assert (error.salvaged["correlation_id"], error.salvaged["reply_to"]) == ("c-17", "results")


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ({"message_type": None}, "unsupported_type"),
        ({"message_type": "Notification.SendEmail.v2"}, "unsupported_type"),
        ({"message_id": None}, "missing_message_id"),
        ({"message_id": " "}, "missing_message_id"),
        ({"message_id": "m\0"}, "invalid_field"),
    ],
)
def test_a_bad_amqp_property_leaves_the_body_s_identifiers_usable(properties, cause):
    error = refusal(body(), **properties)

    assert (error.cause, error.salvaged) == (cause, SHARED | {"wrapped": False})


@pytest.mark.parametrize("written", [b"", b"null", b"[]", b"{", body().decode().encode("utf-16")])
def test_a_body_that_is_no_json_object_is_malformed(written):
    assert refusal(written).cause == "malformed_json"


@pytest.mark.parametrize("context", [None, "c-17", {}, {"CorrelationId": " "}])
def test_a_correlation_id_is_required(context):
    assert str(refusal(body(context))).startswith("CorrelationContext.CorrelationId")


def test_only_the_reply_queue_must_fit_an_amqp_property():
    assert parse(body({"CorrelationId": "é" * 128, "ReplyTo": "q" * 255})).correlation_id == "é" * 128
    assert parse(body(CONTEXT | {"ReplyTo": ""})).reply_to is None
    assert "reply_to" not in refusal(body(CONTEXT | {"ReplyTo": "é" * 128})).salvaged


@pytest.mark.parametrize("wrapped", [False, True])
def test_what_is_encoded_reads_back(wrapped):
    request, result = replace(REQUEST, wrapped=wrapped), replace(RESULT, wrapped=wrapped)

    assert (parse(encode_request(request)), parse_result(encode_result(result))) == (request, result)


@pytest.mark.parametrize("change", [{"recipient_name": ""}, {"message_id": "m" * 256}, {"variables": {"n": {1}}}])
def test_a_request_that_would_be_refused_is_not_encoded(change):
    with pytest.raises(WireError):
        encode_request(replace(REQUEST, **change))


def test_the_result_on_the_wire():
    fields = {
        "MessageId": "m-1",
        "ServiceName": "Shop",
        "TemplateKey": "Shipped",
        "Success": False,
        "Status": "failed",
        "ErrorMessage": "No such mailbox.",
        "Timestamp": "2027-01-02T10:00:00.000Z",
    }

    assert json.loads(encode_result(RESULT)) == {"CorrelationContext": CONTEXT, **fields}
    assert json.loads(encode_result(replace(RESULT, wrapped=True))) == {"CorrelationContext": CONTEXT, "Data": fields}


def test_an_error_message_is_one_line_of_at_most_2000_characters():
    result = parse_result(encode_result(replace(RESULT, error_message="no\r\n" * 1000)))

    assert result.error_message == ("no " * 1000)[:2000]
