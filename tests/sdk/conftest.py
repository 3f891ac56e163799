from datetime import UTC, datetime
from uuid import uuid4

import aio_pika
import pytest

from postbridge_sdk.send_email import QUEUE, SendEmailResult, encode_result, parse_request
from postbridge_sdk.streams import connect


@pytest.fixture
async def redis(redis_url):
    async with connect(redis_url) as client:
        yield client


@pytest.fixture
def stream():
    return f"events:{uuid4().hex}"


@pytest.fixture
async def channel(rabbitmq_url):
    async with await aio_pika.connect(rabbitmq_url) as connection:
        yield await connection.channel()


@pytest.fixture
async def responder(channel):
    """Stands in for the service: answers every request on the queue with `sent`."""

    async def answer(message):
        request = parse_request(message.body, message_type=message.type, message_id=message.message_id)
        copied = ("message_id", "correlation_id", "reply_to", "service_name", "template_key")
        result = SendEmailResult(
            **{name: getattr(request, name) for name in copied},
            success=True,
            status="sent",
            error_message=None,
            timestamp=datetime.now(UTC),
        )
        if request.reply_to:
            await channel.default_exchange.publish(aio_pika.Message(encode_result(result)), request.reply_to)

    queue = await channel.declare_queue(QUEUE, durable=True)
    await queue.consume(answer, no_ack=True)
