"""A broker full of requests, for one worker to drain."""

import asyncio
import json
from base64 import b64encode
from collections.abc import Iterator
from typing import NamedTuple

import aio_pika
import redis

from bench import mail
from bench.cases import Case
from entrypoints.local.processes import wait_until
from entrypoints.local.servers import RabbitMQ, Redis

SERVICE = "Shop"
TEMPLATE = "Shipped"
EVENT = "order.shipped"
TOPIC = "orderActivity"

QUEUE = "notification.send-email"
RESULTS_QUEUE = "shop.email-results"
STREAM = "thejob:notify.events"


class Person(NamedTuple):
    """A row of the recipient directory, in the columns of its CSV form."""

    user_id: str
    email: str
    name: str
    opted_out: str


def directory(size: int) -> Iterator[Person]:
    """One person in twenty has opted out, so a worker that skips the consent check is found out."""
    for number in range(size):
        yield Person(f"u-{number}", mail.address(number), mail.RECIPIENT_NAME, TOPIC if number % 20 == 19 else "")


def request(number: int, reply_to: str | None, attachment_bytes: int = 0) -> aio_pika.Message:
    body: dict[str, object] = {
        "CorrelationContext": {"CorrelationId": f"c-{number}", "ReplyTo": reply_to},
        "ServiceName": SERVICE,
        "TemplateKey": TEMPLATE,
        "LanguageCode": "en",
        "RecipientEmail": mail.address(number),
        "RecipientName": mail.RECIPIENT_NAME,
        "Variables": mail.variables(number),
    }
    if attachment_bytes:
        content = b64encode(mail.attachment(attachment_bytes)).decode()
        body["Attachments"] = [{"FileName": "invoice.pdf", "ContentType": "application/pdf", "Content": content}]
    return aio_pika.Message(
        json.dumps(body).encode(),
        type="Notification.SendEmail.v1",
        message_id=f"outbox-{number}",
        content_type="application/json",
        delivery_mode=aio_pika.DeliveryMode.PERSISTENT,
    )


def event(number: int) -> str:
    envelope = {
        "type": EVENT,
        "id": f"e-{number}",
        "occurredAt": "2027-01-02T10:00:00.000Z",
        "recipientUserId": f"u-{number}",
        "idempotencyKey": f"{EVENT}:{number}",
        "data": mail.variables(number),
    }
    return json.dumps(envelope)


def queue_depths(server: RabbitMQ) -> dict[str, int]:
    """Unacknowledged messages count too."""
    queues = json.loads(server.ctl("list_queues", "name", "messages", "--formatter=json"))
    return {queue["name"]: queue["messages"] for queue in queues}


class QueueBacklog:
    def __init__(self, case: Case, server: RabbitMQ) -> None:
        self._case = case
        self._server = server
        self.url = server.url
        self.recipients = {mail.address(number) for number in range(case.size)}

    def fill(self) -> None:
        asyncio.run(self._publish())
        wait_until(lambda: queue_depths(self._server)[QUEUE] == self._case.size, "the queue to fill")

    def is_settled(self) -> bool:
        return queue_depths(self._server) == {QUEUE: 0, RESULTS_QUEUE: self._case.size if self._case.results else 0}

    async def _publish(self) -> None:
        reply_to = RESULTS_QUEUE if self._case.results else None
        async with await aio_pika.connect(self.url) as connection:
            channel = await connection.channel(publisher_confirms=False)
            for name in (QUEUE, RESULTS_QUEUE):
                await channel.queue_delete(name)
                await channel.declare_queue(name, durable=True)
            for number in range(self._case.size):
                await channel.default_exchange.publish(request(number, reply_to, self._case.attachment_bytes), QUEUE)


class StreamBacklog:
    def __init__(self, case: Case, server: Redis) -> None:
        self._case = case
        self.url = server.url
        self.recipients = {person.email for person in directory(case.size) if not person.opted_out}

    def fill(self) -> None:
        with redis.Redis.from_url(self.url) as client, client.pipeline(transaction=False) as pipeline:
            pipeline.flushall()
            for number in range(self._case.size):
                pipeline.xadd(STREAM, {"event": event(number)})
            pipeline.execute()

    def is_settled(self) -> bool:
        with redis.Redis.from_url(self.url) as client:
            return [(group["pending"], group["lag"]) for group in client.xinfo_groups(STREAM)] == [(0, 0)]
