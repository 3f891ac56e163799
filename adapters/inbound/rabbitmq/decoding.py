"""From an AMQP message to a request."""

from domain.failures import Failure, Reason
from domain.requests import Invalid, Letter, Origin, Request, Source
from domain.variables import WrittenNumber
from postbridge_sdk import MAX_MESSAGE_BYTES, WireError
from postbridge_sdk.send_email import parse_request


def decode(body: bytes, message_type: str | None, message_id: str | None) -> Request:
    """Never raises: a message that breaks the contract is a request too, to be recorded as rejected."""
    try:
        sent = parse_request(body, message_type=message_type, message_id=message_id, parse_float=WrittenNumber)
    except WireError as error:
        return _invalid(error, body, _legible(message_type), _legible(message_id))
    return Request(
        sent.service_name,
        sent.message_id,
        Letter(
            sent.template_key, sent.language_code, sent.recipient_email.strip(), sent.recipient_name, sent.variables
        ),
        Origin(Source.RABBITMQ, message_type, message_id, sent.correlation_id, sent.reply_to, sent.wrapped),
    )


def _invalid(error: WireError, body: bytes, message_type: str | None, message_id: str | None) -> Request:
    shown = error.salvaged
    correlation_id = shown.get("correlation_id")
    # An answer that cannot be matched to its request is of no use to the producer.
    reply_to = shown.get("reply_to") if correlation_id else None
    return Request(
        shown.get("service_name", ""),
        message_id or "",
        Invalid(Failure(Reason(error.cause), str(error)), shown.get("template_key")),
        Origin(Source.RABBITMQ, message_type, message_id, correlation_id, reply_to, shown.get("wrapped", False)),
        original=(body[:MAX_MESSAGE_BYTES],),
    )


def _legible(value: str | None) -> str | None:
    return value if value and value.strip() and value.isprintable() else None
