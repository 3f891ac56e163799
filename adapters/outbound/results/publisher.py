"""Publishing results, well away from the sending of mail.

It has a connection of its own, because a memory alarm freezes any connection that publishes.
"""

import asyncio
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import NoReturn

import aio_pika
import structlog
from aiormq import Channel
from aiormq.exceptions import DeliveryError
from pamqp.commands import Basic

from adapters.outbound.results.group_publishing import Message, publish_group
from application.outlasting import reconnecting
from application.records import Result
from domain.deliveries import Status
from postbridge_sdk.send_email import QUEUE, RESULT_TYPE, SendEmailResult, encode_result, fits_amqp

log = structlog.get_logger()

_MOST_WAITING = 20_000
_MOST_UNCONFIRMED = 500
# Between groups, so that under load the broker is woken for many results at once. A lone result does not wait.
_GATHERING_SECONDS = 0.02
_TRIES = 3
_PATIENCE = 5.0
_CONFLICT = "This MessageId was already used for another recipient, template or variables, so nothing was sent."


class RabbitMQResultPublisher:
    def __init__(self, url: str) -> None:
        self._url = url
        # Each with the tries that it has had.
        self._waiting: deque[tuple[Result, int]] = deque()
        self._has_work = asyncio.Event()
        self._is_idle = asyncio.Event()
        self._is_idle.set()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def publish(self, result: Result) -> None:
        if result.origin.reply_to == QUEUE:
            # It would come back as an invalid request, whose result would come back too.
            _log_loss(result, "ReplyTo is the request queue")
        elif len(self._waiting) >= _MOST_WAITING:
            _log_loss(result, "too many results are waiting for RabbitMQ")
        else:
            self._waiting.append((result, 0))
            self._is_idle.clear()
            self._has_work.set()

    async def run(self) -> NoReturn:
        await reconnecting(self._publish_all, lambda error: log.debug("results_delayed", error=type(error).__name__))

    async def drain(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_idle.wait(), _PATIENCE)
        if not self._is_idle.is_set():
            log.warning("results_lost_at_shutdown", waiting=len(self._waiting))

    async def _publish_all(self) -> None:
        await self._has_work.wait()
        connection = await aio_pika.connect(
            self._url, timeout=_PATIENCE, client_properties={"connection_name": "postbridge results"}
        )
        try:
            channel = await (await connection.channel(on_return_raises=True)).get_underlay_channel()
            assert isinstance(channel, Channel)
            while not channel.is_closed:
                group = [self._waiting.popleft() for _ in range(min(len(self._waiting), _MOST_UNCONFIRMED))]
                await self._publish_group(channel, group)
                await asyncio.sleep(_GATHERING_SECONDS)
                if not self._waiting:
                    self._has_work.clear()
                    self._is_idle.set()
                    await self._has_work.wait()
        finally:
            with suppress(Exception):
                await asyncio.wait_for(connection.close(), 1)

    async def _publish_group(self, channel: Channel, group: list[tuple[Result, int]]) -> None:
        replies = await publish_group(channel, (_message_for(result) for result, _ in group))
        for (result, tries), reply in zip(group, replies, strict=True):
            if isinstance(reply, DeliveryError):
                _log_loss(result, "the ReplyTo queue does not exist, or refused it")
            elif isinstance(reply, BaseException) and tries + 1 >= _TRIES:
                _log_loss(result, type(reply).__name__)
            elif isinstance(reply, BaseException):
                self._waiting.append((result, tries + 1))


def _message_for(result: Result) -> Message:
    origin, ending = result.origin, result.ending
    correlation_id = origin.correlation_id or ""
    body = SendEmailResult(
        message_id=origin.message_id,
        correlation_id=correlation_id,
        reply_to=origin.reply_to,
        service_name=result.service or None,
        template_key=result.template,
        success=ending is not None and ending.status is Status.SENT,
        status=ending.status.value if ending else "conflict",
        error_message=(ending.failure.detail if ending.failure else None) if ending else _CONFLICT,
        timestamp=datetime.now(UTC),
        wrapped=origin.wrapped,
    )
    properties = Basic.Properties(
        content_type="application/json",
        delivery_mode=aio_pika.DeliveryMode.PERSISTENT.value,
        message_type=RESULT_TYPE,
        correlation_id=correlation_id if fits_amqp(correlation_id) else None,
    )
    return Message(origin.reply_to or "", properties, encode_result(body))


def _log_loss(result: Result, why: str) -> None:
    origin = result.origin
    log.warning("result_not_published", MessageId=origin.message_id, CorrelationId=origin.correlation_id, why=why)
