import pytest

from domain.failures import CHANNEL_FAULTS, Reason
from domain.relay_replies import Reply, Stage, classify

RCPT, DATA, BODY = Stage.RECIPIENT, Stage.DATA, Stage.BODY
CASES = {
    Reason.RECIPIENT_REFUSED: [
        (RCPT, "550 No"),
        (RCPT, "550 5.1.1 <sender-quota@spamhaus.example>: unknown"),
        (RCPT, "550 5.7.1 No such user on this server"),
        (RCPT, "550 Invalid mailbox: account is disabled"),
        (RCPT, "550 5.4.1 Recipient address rejected: Access denied"),
        (RCPT, "552 5.2.2 That account is over its quota"),
        (BODY, "550 Mailbox not found"),
    ],
    Reason.MESSAGE_REFUSED: [
        (BODY, "554 Transaction failed"),
        (BODY, "552 5.3.4 Message size exceeds the limit"),
        (BODY, "554 5.7.1 Virus found"),
        (BODY, "550 5.7.1 Rejected as spam"),
        (BODY, "550 5.6.0 Malformed header"),
    ],
    Reason.RECIPIENT_DEFERRED: [
        (RCPT, "450 4.7.1 Sender greylisted"),
        (RCPT, "452 4.2.2 Mailbox full"),
        (RCPT, "451 4.3.0 Temporary lookup failure"),
        (RCPT, "550 5.2.1 This user is receiving mail too quickly"),
        (RCPT, "554 The sender has passed the hourly limit for this recipient"),
        (BODY, "451 4.7.1 Try again later"),
        # In doubt.
        (RCPT, "554 5.7.1 Access denied"),
        (RCPT, "550 This account has been disabled"),
        (DATA, "554 No"),
        (BODY, "550 5.7.1 Against policy"),
    ],
    Reason.ACCOUNT_REFUSED: [
        (Stage.GREETING, "554 No service"),
        (Stage.SENDER, "550 No"),
        (RCPT, "554 5.7.1 <ada@example.com>: Relay access denied"),
        (RCPT, "550 5.1.1 Sender address rejected: User unknown"),
        (RCPT, "530 Log in first"),
        (RCPT, "554 5.7.1 Client host [192.0.2.1] blocked"),
        (BODY, "554 Message rejected: Email address is not verified"),
        (BODY, "550 5.7.1 Likely spam, given the reputation of the domain"),
        (BODY, "554 5.2.252 SendAsDeniedException"),
        (BODY, "554 5.2.2 mailbox full; STOREDRV.Submission.Exception:Failed"),
        (BODY, "550 Account suspended"),
        # No slower pace would help.
        (DATA, "550 5.4.5 No more today"),
        (RCPT, "550 Daily sending quota exceeded"),
        (RCPT, "550 Hourly allowance used up"),
        (RCPT, "550 Rate limit of 100 messages per hour exceeded"),
        (RCPT, "550 Domain has exceeded the max emails per hour (200/200) allowed"),
        (BODY, "554 5.2.0 SubmissionQuotaExceededException"),
        (BODY, "454 Throttling failure: Daily message quota exceeded"),
        (BODY, "550 Out of credits"),
        (Stage.LOGIN, "451 Authentication failed: Maximum credits exceeded"),
        (Stage.LOGIN, "454 4.7.0 Too many login attempts"),
    ],
    Reason.THROTTLED: [
        (Stage.GREETING, "421 Too many connections"),
        (Stage.LOGIN, "432 4.3.2 Not now"),
        (RCPT, "550 Too many messages per second"),
        (RCPT, "451 4.7.1 Rate limit reached"),
        (BODY, "421 4.7.28 Unusual rate of mail"),
        (BODY, "454 Maximum sending rate exceeded"),
    ],
    Reason.CONNECTION_LOST: [
        (Stage.SENDER, "451 4.4.2 Goodbye"),
        (RCPT, "452 Too many messages in this session"),
    ],
    Reason.RELAY_ERROR: [(RCPT, "421 Closing"), (BODY, "451 4.3.0 Queue file write error"), (RCPT, "452 4.3.1 Full")],
    Reason.LOGIN_REFUSED: [(Stage.LOGIN, "535 5.7.8 No"), (Stage.LOGIN, "550 5.7.30 Passwords are retired")],
    Reason.TLS_FAILURE: [(Stage.STARTTLS, "454 Not available")],
}


@pytest.mark.parametrize(
    ("reason", "stage", "line"), [(reason, *case) for reason, cases in CASES.items() for case in cases]
)
def test_a_refusal_is_laid_at_the_right_door(reason, stage, line):
    assert classify(stage, Reply(int(line[:3]), line[4:])) is reason


@pytest.mark.parametrize("stage", [Stage.GREETING, Stage.STARTTLS, Stage.LOGIN, Stage.SENDER])
def test_before_the_recipient_is_named_every_refusal_is_the_channels(stage):
    assert {classify(stage, Reply(code, "5.1.1 No such user")) for code in range(400, 600)} <= CHANNEL_FAULTS
