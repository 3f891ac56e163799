import json
from base64 import b64encode
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from postbridge_sdk import MAX_MESSAGE_BYTES, WireError
from postbridge_sdk.attachments import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, Attachment, FieldNames, read_attachments
from postbridge_sdk.send_email import REQUEST_TYPE, encode_request, parse_request
from tests.sdk.test_send_email import CONTEXT, FIELDS, REQUEST, SHARED

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC)
# Its base64 has both "+" and "/".
LARGE = bytes(range(256)) * 5000


def file(content=b"hi", **fields):
    return {"FileName": "a.pdf", "Content": b64encode(content).decode(), **fields}


def body(**fields):
    return json.dumps({"CorrelationContext": CONTEXT, **FIELDS, **fields}).encode()


def parse(written):
    return parse_request(written, message_type=REQUEST_TYPE, message_id="m-1")


def refusal(written):
    with pytest.raises(WireError) as caught:
        parse(written)
    return caught.value


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("size", [0, 100, MAX_ATTACHMENT_BYTES - 3])
def test_every_option_survives_the_wire(size, wrapped):
    files = (
        Attachment(filename='Ré "1".csv', content=bytes(size), content_type="text/csv; charset=utf-8"),
        Attachment(filename="logo.png", content=b"png", content_type="image/png", content_id="logo"),
    )
    request = replace(
        REQUEST, reply_to_email="help@example.com", send_at=NOON, expires_at=NOON, attachments=files, wrapped=wrapped
    )

    assert parse(encode_request(request)) == request


def test_options_that_dotnet_left_unset_are_absent():
    unset = body(ReplyToEmail="", SendAt="0001-01-01T00:00:00+02:00", ExpiresAt="9999-12-31T23:59:59", Attachments=None)

    assert parse(unset) == REQUEST


@pytest.mark.parametrize("written", ["2027-01-02T12:00:00", "2027-01-02T14:00:00.0000000+02:00"])
def test_a_time_is_utc_unless_it_names_a_zone(written):
    assert parse(body(SendAt=written)).send_at == NOON


@pytest.mark.parametrize("content", [LARGE[:256], LARGE], ids=["small", "large"])
def test_escaped_base64_is_read_and_a_variable_may_be_called_content(content):
    variables = {"Content": "a+b", "Quoted": {"Content": 'say "hi"'}, "Path": {"Content": "C:\\"}}
    written = body(Variables=variables, Attachments=[file(content)]).replace(b"+", rb"\u002B").replace(b"/", rb"\/")

    request = parse(written)

    assert (request.variables, request.attachments[0].content) == (variables, content)


@pytest.mark.parametrize(
    ("fields", "cause", "words"),
    [
        ({"SendAt": "2999-01-01T00:00:00Z"}, "invalid_field", "ten years"),
        ({"ExpiresAt": "tomorrow"}, "invalid_field", "ExpiresAt"),
        ({"ReplyToEmail": "a@example.com\r\nBcc: b@example.com"}, "invalid_field", "ReplyToEmail"),
        ({"Attachments": {}}, "invalid_field", "not a list"),
        ({"Attachments": [file(), file(FileName=None)]}, "invalid_field", "Attachments[1].FileName is missing"),
        ({"Attachments": [file(Content="a-b_")]}, "invalid_field", "base64"),
        ({"Attachments": [file(ContentType="text/csv; name=x")]}, "invalid_field", "ContentType"),
        ({"Attachments": [file(ContentId="a>\r\nb")]}, "invalid_field", "ContentId"),
        ({"Attachments": [file(ContentId="a"), file(ContentId="<a>")]}, "invalid_field", "earlier"),
        ({"Attachments": [file()] * (MAX_ATTACHMENTS + 1)}, "too_large", "100"),
        ({"Attachments": [file(LARGE)] * 9}, "too_large", "together"),
        ({"Attachments": [file(LARGE)] * 10}, "too_large", "16,777,216"),
        ({"Variables": {"Content": "x" * MAX_MESSAGE_BYTES}}, "too_large", "Without attachments"),
        ({"Variables": {"n": [0] * MAX_MESSAGE_BYTES}, "Attachments": [file(LARGE)]}, "too_large", "Without"),
    ],
)
def test_a_refusal_names_its_cause_and_can_be_answered(fields, cause, words):
    error = refusal(body(**fields))

    assert (error.cause, error.salvaged) == (cause, {**SHARED, "wrapped": False})
    assert words in str(error)


def test_an_oversized_wrapped_request_can_be_answered():
    data = {**FIELDS, "Variables": {"Text": "x" * MAX_MESSAGE_BYTES}}

    error = refusal(json.dumps({"CorrelationContext": CONTEXT, "Data": data}).encode())

    assert error.salvaged == {**SHARED, "wrapped": True}


def test_other_formats_name_the_fields_and_a_missing_type_follows_the_extension():
    items = [{"name": "A.PDF", "data": "aGk="}, {"name": "notes", "data": ""}]

    found = read_attachments(items, FieldNames("files", "name", "type", "data", "cid"))

    assert [each.content_type for each in found] == ["application/pdf", "application/octet-stream"]
