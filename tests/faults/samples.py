"""Sound bodies, for tests to damage. The event lacks only its key."""

from tests.support.brokers import SERVICE

LETTER = {
    "CorrelationContext": {"CorrelationId": "c-1"},
    "ServiceName": SERVICE,
    "TemplateKey": "Hello",
    "LanguageCode": "en",
    "RecipientEmail": "ada@example.com",
    "RecipientName": "Ada",
    "Variables": {},
}
EVENT = {"type": "Hello", "id": "e-1", "occurredAt": "2027-01-02T10:00:00Z", "recipientUserId": "ada", "data": {}}
