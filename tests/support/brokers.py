"""Producers that know nothing of Postbridge's SDK, with one face for both brokers.

`send(key, to=, template=, variables=)` gives a name for that copy of the request, and `settled(copy)` waits for the
service to settle it, and says how. `to` is a user: "ada" is the user `ada`, with the address ada@example.com.
"""

import json
import uuid
from contextlib import asynccontextmanager

import aio_pika
import redis

from tests.support.amqp_tap import ACKNOWLEDGED, COPY_HEADER, REFUSED, AmqpTap
from tests.support.service import eventually

SERVICE = "Shop"
QUEUE = "notification.send-email"
REQUEST_TYPE = "Notification.SendEmail.v1"
REPLY_QUEUE = "shop.email-results"
STREAM = "thejob:notify.events"
DEAD_STREAM = "thejob:notify.events.dead"


def unique(prefix="k"):
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


class _NoId(str):
    """Left out on the wire, being empty, and yet true: the client would make up an id in place of a false one."""

    def __bool__(self):
        return True


class _Producer:
    def settled(self, copy):
        return eventually(lambda: self.settlement(copy))

    def deliver(self, *arguments, **keywords):
        """Sends, and waits."""
        return self.settled(self.send(*arguments, **keywords))


class RabbitProducer(_Producer):
    """The service is to connect to `url`, so that its acks and nacks can be seen."""

    attempts = 4

    def __init__(self, server, portal):
        self._server = server
        self._portal = portal
        self._tap = AmqpTap(server.port)
        # As they came from the reply queue.
        self.results = []

    @asynccontextmanager
    async def connected(self):
        async with self._tap.listening(), await aio_pika.connect(self._server.url) as connection:
            self.url = self._tap.url
            self.channel = await connection.channel(on_return_raises=True)
            for queue in (QUEUE, REPLY_QUEUE):
                await self.channel.queue_delete(queue)
            await self.listen_on(REPLY_QUEUE)
            yield self

    async def listen_on(self, name):
        async def keep(message):
            self.results.append(message)

        await (await self.channel.declare_queue(name, durable=True)).consume(keep, no_ack=True)

    def declare(self, name=QUEUE, **arguments):
        """As a durable queue. Gives the number of messages that are ready."""
        queue = self._portal.call(lambda: self.channel.declare_queue(name, durable=True, arguments=arguments))
        return queue.declaration_result.message_count

    def send(self, key=None, *, to="ada", template="Hello", variables=None, reply_to=REPLY_QUEUE, **fields):
        """The copy's name is its CorrelationId too. `fields` replace those of the body."""
        copy = unique("c")
        body = {
            "CorrelationContext": {"CorrelationId": copy, "ReplyTo": reply_to},
            "ServiceName": SERVICE,
            "TemplateKey": template,
            "LanguageCode": "en",
            "RecipientEmail": f"{to}@example.com",
            "RecipientName": to.title(),
            "Variables": variables or {},
            **fields,
        }
        return self.publish(json.dumps(body).encode(), message_id=key or unique(), copy=copy)

    def send_invalid(self, key):
        return self.send(key, Variables="not an object")

    def publish(self, body, *, copy=None, **properties):
        copy = copy or unique("c")
        usual = {"type": REQUEST_TYPE, "message_id": unique(), "delivery_mode": aio_pika.DeliveryMode.PERSISTENT}
        message = aio_pika.Message(body, headers={COPY_HEADER: copy}, **{**usual, **properties})
        self._portal.call(self._publish, message)
        return copy

    async def _publish(self, message):
        properties = message.properties
        properties.message_id = properties.message_id or _NoId()
        channel = await self.channel.get_underlay_channel()
        await channel.basic_publish(message.body, routing_key=QUEUE, properties=properties)

    def was_delivered(self, copy):
        return copy in self._tap.settlements

    def settlement(self, copy):
        return self._tap.settlements.get(copy)

    def results_for(self, correlation_id):
        return [message for message in self.results if message.correlation_id == correlation_id]

    def result(self, correlation_id):
        """Waits for the one result, and gives its body."""
        [message] = eventually(lambda: self.results_for(correlation_id))
        return json.loads(message.body)


class RedisProducer(_Producer):
    """A template's key is also the type of the event that is routed to it."""

    attempts = 5

    def __init__(self, server):
        self.url = server.url
        self.client = redis.Redis.from_url(server.url, decode_responses=True, protocol=2)
        self.group = "postbridge"

    def __enter__(self):
        self.client.flushall()
        return self

    def __exit__(self, *_error):
        self.client.close()

    def send(self, key=None, *, to="ada", template="Hello", variables=None, **fields):
        """The copy's name is its entry's id. `fields` replace those of the envelope."""
        envelope = {
            "type": template,
            "id": unique("e"),
            "occurredAt": "2027-01-02T10:00:00.000Z",
            "recipientUserId": to,
            "idempotencyKey": key or unique(),
            "data": variables or {},
            **fields,
        }
        return self.publish({"event": json.dumps(envelope)})

    def send_invalid(self, key):
        return self.send(key, data="not an object")

    def publish(self, fields):
        return self.client.xadd(STREAM, fields)

    def settlement(self, copy):
        groups = {group["name"]: group for group in self.client.xinfo_groups(STREAM)}
        is_read = self.group in groups and _order(copy) <= _order(groups[self.group]["last-delivered-id"])
        if not is_read or self.client.xpending_range(STREAM, self.group, copy, copy, 1):
            return None
        return REFUSED if self.dead_entries(copy) else ACKNOWLEDGED

    def dead_entries(self, copy):
        return [fields for _id, fields in self.client.xrange(DEAD_STREAM) if fields["deadSourceId"] == copy]


def _order(entry_id):
    return tuple(map(int, entry_id.split("-")))
