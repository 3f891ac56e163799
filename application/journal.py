"""The log lines about a delivery. Everything that is said of one passes here, so privacy is kept in one place."""

import structlog

from application.records import Receipt, Settlement
from domain.addresses import mask
from domain.copies import Meaning
from domain.deliveries import POSTPONED, UNSUCCESSFUL, Status
from domain.failures import Failure
from domain.requests import Request

log = structlog.get_logger()


def about(request: Request) -> dict[str, object]:
    origin = request.origin
    return {
        "MessageId": origin.message_id,
        "CorrelationId": origin.correlation_id,
        "MessageType": origin.message_type,
        "TraceId": request.trace_id,
        "service": request.service,
    }


def note_receipt(request: Request, receipt: Receipt) -> None:
    """A first copy is not worth a line of its own: its attempt follows at once."""
    if receipt.meaning is Meaning.CONFLICT:
        log.warning("key_conflict", delivery=receipt.delivery_id, **about(request))
    elif receipt.meaning in (Meaning.JOIN, Meaning.REPEAT):
        if not receipt.own_entry:
            log.info("duplicate_request", delivery=receipt.delivery_id, **about(request))
    elif receipt.outcome and receipt.outcome.ending == POSTPONED:
        log.debug("mail_postponed", delivery=receipt.delivery_id, **about(request))
    elif receipt.outcome:
        why = _why(receipt.outcome.ending.failure)
        log.warning("mail_rejected", delivery=receipt.delivery_id, **about(request), **why)


def note_settlement(settlement: Settlement) -> None:
    claim, verdict, particulars = settlement.claim, settlement.verdict, settlement.particulars
    if not verdict.spends_attempt:
        write, event = log.debug, "mail_waiting"
    elif verdict.status is Status.PENDING:
        write, event = log.warning, "attempt_failed"
    else:
        write, event = log.error if verdict.status in UNSUCCESSFUL else log.info, f"mail_{verdict.status}"
    write(
        event,
        delivery=claim.delivery_id,
        **about(claim.request),
        template=particulars.template or claim.request.template,
        recipient=particulars.recipient and mask(particulars.recipient),
        channel=particulars.channel,
        attempt=claim.attempts_spent + 1,
        **_why(verdict.failure),
    )


def _why(failure: Failure | None) -> dict[str, object]:
    return {"reason": failure.reason.value, "detail": failure.loggable_detail} if failure else {}
