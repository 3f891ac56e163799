import asyncio
from contextlib import aclosing
from dataclasses import replace
from uuid import uuid4

import aio_pika
import pytest
from aio_pika.exceptions import DeliveryError

from postbridge_sdk import WireError
from postbridge_sdk.rabbitmq import AsyncEmailClient, EmailClient
from postbridge_sdk.send_email import QUEUE, SendEmailRequest, parse_request
from tests.faults.cable import Cable

REQUEST = SendEmailRequest(
    message_id="m-1",
    correlation_id="c-17",
    service_name="Shop",
    template_key="Shipped",
    language_code="en",
    recipient_email="ada@example.com",
    recipient_name="Ada",
    variables={"OrderId": 7},
)


@pytest.fixture
async def client(rabbitmq_url):
    async with AsyncEmailClient(rabbitmq_url) as client:
        yield client


@pytest.fixture
async def replies(channel):
    name = f"results.{uuid4().hex}"
    yield name
    await channel.queue_delete(name)


@pytest.fixture
def cable(rabbitmq_url):
    with Cable(rabbitmq_url) as cable:
        yield cable


@pytest.mark.parametrize(("correlation_id", "in_property"), [("c-17", "c-17"), ("c" * 256, None)])
async def test_a_request_waits_in_a_durable_queue(client, channel, correlation_id, in_property):
    request = replace(REQUEST, correlation_id=correlation_id)

    await client.publish(request)

    message = await (await channel.declare_queue(QUEUE, durable=True)).get(no_ack=True)
    assert parse_request(message.body, message_type=message.type, message_id=message.message_id) == request
    assert (message.delivery_mode, message.correlation_id) == (aio_pika.DeliveryMode.PERSISTENT, in_property)
    assert message.timestamp


async def test_an_existing_queue_is_used_as_it_is_and_its_refusal_is_raised(client, channel):
    await channel.declare_queue(QUEUE, durable=True, arguments={"x-max-length": 1, "x-overflow": "reject-publish"})
    await client.publish(REQUEST)

    with pytest.raises(DeliveryError):
        await client.publish(REQUEST)


async def test_a_deleted_queue_fails_one_publish_and_is_declared_again(client, channel):
    await client.publish(REQUEST)
    await channel.queue_delete(QUEUE)

    with pytest.raises(DeliveryError):
        await client.publish(REQUEST)
    await asyncio.gather(*(client.publish(REQUEST) for _ in range(50)))

    assert (await channel.declare_queue(QUEUE, passive=True)).declaration_result.message_count == 50


async def test_each_send_gets_its_own_result(client, responder):
    results = await asyncio.gather(*(client.send(replace(REQUEST, message_id=f"m-{n}")) for n in range(5)))

    assert [result.message_id for result in results] == [f"m-{n}" for n in range(5)]


async def test_a_send_that_nobody_answers_times_out(client):
    with pytest.raises(TimeoutError):
        await client.send(REQUEST, wait_seconds=0.1)


async def test_a_result_comes_again_until_its_handling_has_ended(client, responder, replies):
    await client.publish(replace(REQUEST, reply_to=replies))

    async with aclosing(client.results(replies)) as abandoned:
        first = await anext(abandoned)
    async with aclosing(client.results(replies)) as results:
        again = await anext(results)
        await client.publish(replace(REQUEST, reply_to=replies, message_id="m-2"))
        second = await anext(results)
    async with aclosing(client.results(replies)) as results:
        assert (again, await anext(results)) == (first, second)


async def test_a_message_that_is_no_result_is_left_in_its_queue(client, channel):
    await client.publish(REQUEST)

    with pytest.raises(WireError):
        await anext(client.results(QUEUE))

    async with (await channel.get_queue(QUEUE)).iterator(timeout=30) as messages:
        assert (await anext(messages)).message_id == "m-1"


async def test_a_lost_connection_is_raised_and_the_next_call_reconnects(cable, responder, replies):
    async with AsyncEmailClient(cable.url) as client:
        await client.publish(replace(REQUEST, reply_to=replies))
        results = client.results(replies)
        await anext(results)
        waiting = asyncio.ensure_future(anext(results))
        assert not (await asyncio.wait([waiting], timeout=0.05))[0]
        cable.cut()

        with pytest.raises(ConnectionError):
            await waiting
        cable.mend()
        assert (await client.send(REQUEST)).success


async def test_the_sync_client_does_the_same(rabbitmq_url, responder, replies):
    def use():
        with EmailClient(rabbitmq_url) as client:
            assert list(client.results(replies, idle_seconds=0.05)) == []
            client.publish(replace(REQUEST, reply_to=replies, message_id="m-2"))
            return client.send(REQUEST).message_id, next(client.results(replies)).message_id

    assert await asyncio.to_thread(use) == ("m-1", "m-2")
