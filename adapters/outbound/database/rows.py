"""Requests and outcomes, to and from the rows of `deliveries`."""

from collections.abc import Mapping
from typing import Any

import msgspec
from sqlalchemy import Row

from adapters.outbound.database.tables import deliveries
from adapters.outbound.database.vault import Vault
from application.records import Arrival, Claim, Fence, Outcome
from domain.deliveries import Ending, Status
from domain.failures import Failure, Reason
from domain.requests import Event, Invalid, Letter, Origin, Request, Source
from domain.variables import WrittenNumber


class _Payload(msgspec.Struct, omit_defaults=True):
    letter: Letter | None = None
    event: Event | None = None
    invalid: Invalid | None = None
    original: tuple[bytes, ...] = ()


_encode_payload = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(number.text)).encode
_decode_payload = msgspec.json.Decoder(_Payload, float_hook=WrittenNumber).decode
# Copies are compared by value: neither the order of keys nor the way that a number is written is content.
_encode_for_comparison = msgspec.json.Encoder(
    order="sorted", enc_hook=lambda number: int(number) if number.is_integer() else float(number)
).encode

_ORIGIN = ("source", "message_type", "message_id", "correlation_id", "reply_to", "wrapped", "entry_id")
ORIGIN_COLUMNS = tuple(deliveries.c[name] for name in _ORIGIN)
CLAIM_COLUMNS = (
    *(deliveries.c[name] for name in ("id", "service", "idempotency_key", "content_hash", "payload")),
    *(deliveries.c[name] for name in ("round", "attempts", "detached", "suspicion", "started_at")),
    *ORIGIN_COLUMNS,
)
OUTCOME_COLUMNS = tuple(deliveries.c[name] for name in ("id", "round", "status", "reason", "detail", "attempts"))
# What `row_for` may fill.
ARRIVAL_FIELDS = (
    *("id", "service", "idempotency_key", "content_hash", "payload"),
    *("status", "reason", "detail", "due_at", "lease", "fence", "received_at", "started_at", "ended_at"),
    *("recipient", "user_id", "template", "language"),
    *_ORIGIN,
)


def delivery_id(vault: Vault, service: str, key: str) -> str:
    return vault.digest(f"{len(service)}:{service}{key}".encode())


def row_for(arrival: Arrival, fence: Fence | None, now: float, vault: Vault) -> dict[str, Any]:
    request = arrival.request
    content, origin = request.content, request.origin
    row: dict[str, Any]
    match content:
        case Letter():
            payload = _Payload(letter=content, original=request.original)
            row = {"recipient": content.email, "template": content.template, "language": content.language}
        case Event():
            payload = _Payload(event=content, original=request.original)
            row = {"user_id": content.user_id, "template": arrival.template}
        case Invalid():
            payload = _Payload(invalid=content, original=request.original)
            row = {"template": content.template}
    content_hash = vault.digest(_encode_for_comparison(payload if payload.invalid else content))
    # A message without a key is known by its content. No real key has a NUL in it.
    id_ = delivery_id(vault, request.service, request.key or f"\0{content_hash}")
    row.update(
        id=id_,
        service=request.service,
        idempotency_key=request.key,
        content_hash=content_hash,
        payload=vault.seal(_encode_payload(payload), id_),
        received_at=now,
        started_at=now,
        source=origin.source,
        message_type=origin.message_type,
        message_id=origin.message_id,
        correlation_id=origin.correlation_id,
        reply_to=origin.reply_to,
        wrapped=origin.wrapped,
        entry_id=origin.entry_id,
    )
    if rejection := arrival.rejection:
        row.update(status=Status.REJECTED, reason=rejection.reason, detail=rejection.detail, ended_at=now)
    elif arrival.claim and fence:
        row.update(status=Status.SENDING, reason=Reason.IN_FLIGHT, lease=fence.lease, fence=str(fence))
    else:
        row.update(status=Status.PENDING, reason=Reason.QUEUED, due_at=now)
    return row


def mail_id(id_: str, content_hash: str) -> str:
    return f"{id_}.{content_hash[:8]}"


def claim_from(row: Row[*tuple[Any, ...]], fence: Fence, vault: Vault) -> Claim:
    id_, service, key, content_hash, sealed, round_, attempts, detached, suspicion, started_at, *origin = row
    payload = _decode_payload(vault.unseal(sealed, id_))
    content = payload.letter or payload.event or payload.invalid
    assert content is not None
    request = Request(service, key, content, origin_from(*origin), payload.original)
    return Claim(id_, fence, request, mail_id(id_, content_hash), round_, attempts, detached, suspicion, started_at)


def origin_from(source: str, *rest: Any) -> Origin:
    return Origin(Source(source), *rest)


def ending_from(row: Mapping[Any, Any]) -> Ending:
    failure = Failure(Reason(row["reason"]), row["detail"] or "") if row["reason"] else None
    return Ending(Status(row["status"]), failure)


def outcome_from(row: Mapping[Any, Any]) -> Outcome:
    return Outcome(row["id"], row["round"], ending_from(row), row["attempts"])
