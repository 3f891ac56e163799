"""Deliveries in plain words."""

from domain.deliveries import Delivery, Happening, Status
from domain.failures import CHANNEL_FAULTS, REJECTIONS, Reason

_ADVICE = {
    Reason.NO_ROUTE: "Add a route for the event, then replay.",
    Reason.UNKNOWN_RECIPIENT: "Add the user to the recipient directory, then replay.",
    Reason.INVALID_ADDRESS: "Correct the address where it came from.",
    Reason.DIRECTORY_UNAVAILABLE: "Check the service's directory URL and token, then replay.",
    Reason.OPTED_OUT: "Nothing is broken: this is the person's choice.",
    Reason.NOT_OPTED_IN: "Nothing is broken: marketing needs the person's opt-in.",
    Reason.TEMPLATE_NOT_FOUND: "Add the template in that exact language, then replay.",
    Reason.CATEGORY_MISMATCH: "Give the route and its template the same category, then replay.",
    Reason.MISSING_VARIABLE: "Fix the template and replay, or have the producer send the variable.",
    Reason.TEMPLATE_ERROR: "Fix the template or roll it back, then replay.",
    Reason.FOOTER_INCOMPLETE: "Check the template's category.",
    Reason.NO_CHANNEL: "Add or activate a channel for the service, then replay.",
    Reason.QUOTA_EXCEEDED: "Raise the channel's limit, or wait for the next day or month (UTC).",
    Reason.LOGIN_REFUSED: "Correct the channel's username and password, then replay.",
    Reason.OUTCOME_UNKNOWN: "The relay may have the mail: look in its log before you replay.",
    Reason.RECIPIENT_DEFERRED: "The relay asked to try this recipient later.",
    Reason.RECIPIENT_REFUSED: "The address probably does not exist. A replay would get the same answer.",
    Reason.MESSAGE_REFUSED: "The relay objects to the mail itself: read its reply.",
    Reason.INTERNAL_ERROR: "Look for the delivery's id in the worker's log.",
}
HEADLINES = {
    Happening.RECEIVED: "Received",
    Happening.JOINED: "A copy arrived, and joined it",
    Happening.REPEATED: "A repeat arrived, and sent nothing",
    Happening.CONFLICT: "Other content arrived under the same key, and was not sent",
    Happening.RETRIED_AFRESH: "A new copy started it afresh",
    Happening.ATTEMPT_FAILED: "An attempt failed",
    Happening.TAKEN_OVER: "Its worker was lost, and another took over",
    Happening.REPLAYED: "Replayed by an operator",
    Happening.SENT: "The relay accepted it",
}
_ANSWERS = {
    Status.PENDING: "Not yet: the mail to {who} is waiting to be tried{again}.",
    Status.SENDING: "Not yet: the mail to {who} is being sent right now.",
    Status.SENT: "Yes, as far as SMTP can tell: the relay accepted the mail to {who}.",
    Status.DECLINED: "No: the mail to {who} was held back on purpose.",
    Status.FAILED: "No: the mail to {who} failed.",
    Status.REJECTED: "No: the request was invalid, so no mail was made.",
    Status.CANCELLED: "No: the mail to {who} was cancelled.",
}


def answer_for(delivery: Delivery) -> str:
    """To "did they get it, and if not, why?"."""
    who = delivery.recipient or (f"user {delivery.user_id}" if delivery.user_id else "its recipient")
    answer = _ANSWERS[delivery.status]
    if delivery.possible_duplicate and delivery.status in (Status.FAILED, Status.CANCELLED):
        answer = "Perhaps: the mail to {who} did not end as sent, but the relay never answered one attempt."
    answer = answer.format(who=who, again=" again" if delivery.attempts else "")
    return f"{answer} {delivery.detail}" if delivery.detail and delivery.status is not Status.SENT else answer


def advice_for(reason: Reason | None) -> str:
    if reason in _ADVICE:
        return _ADVICE[reason]
    if reason in CHANNEL_FAULTS:
        return "Test the channel's connection. Once it works, replay what has failed."
    return "The producer must correct the message and send it again." if reason in REJECTIONS else ""
