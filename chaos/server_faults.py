"""Brokers, the database and the relay going wrong. `part` is a server's name in /readyz."""

import asyncio
import math
import time

from chaos.processes import Worker, frozen
from chaos.rig import Rig, require
from chaos.stage import SERVICES
from chaos.worker_faults import MOST_REPEATS
from entrypoints.local.servers import Server

_NOTICE_SECONDS = 10
_RECOVERY_SECONDS = 30
_RELAY_RECOVERY_SECONDS = 5
# How long a delivery's attempts last, by default.
_PROBE_SECONDS = {"rabbitmq": 15, "redis": 240}
_MOST_GROWTH_MEGABYTES = 20
_PAST_PREFETCH = 800


async def server_down(rig: Rig, part: str, *, crash: bool, at_start_up: bool = False) -> None:
    server: Server = {"rabbitmq": rig.stage.rabbitmq, "redis": rig.stage.redis, "database": rig.stage.postgres}[part]
    await rig.until_busy()
    await asyncio.to_thread(server.kill if crash else server.stop)
    await _outlast(rig, part, rig.scale.outage_seconds)
    if at_start_up:
        # Killed while they hold requests that they could not record: only the brokers have those now.
        await rig.all_workers(Worker.kill if part == "database" else Worker.stop)
        await rig.all_workers(Worker.start)
        await _outlast(rig, part, rig.scale.outage_seconds)
    await asyncio.to_thread(server.start)
    await _recover(rig)


async def database_frozen(rig: Rig, *, for_long: bool) -> None:
    await rig.until_busy()
    with frozen(rig.stage.postgres):
        await _outlast(rig, "database", rig.scale.long_outage_seconds if for_long else rig.scale.outage_seconds)
    await _recover(rig)


async def backlog_destroyed(rig: Rig, broker: str) -> None:
    producer = rig.flows[broker].producer
    await rig.until_busy()
    producer.burst(_PAST_PREFETCH)
    await rig.until(lambda: not producer.is_bursting, "the broker has a backlog")
    await producer.destroy_backlog()
    await _recover(rig)
    await rig.idle_for(rig.scale.outage_seconds)


async def memory_alarm(rig: Rig) -> None:
    """An alarm blocks whoever publishes, which includes the workers' results. The queue must drain all the same."""
    flow, rabbitmq = rig.flows["rabbitmq"], rig.stage.rabbitmq
    try:
        with frozen(flow.sink):
            flow.producer.burst(_PAST_PREFETCH)
            await rig.until(lambda: not flow.producer.is_bursting, "the queue has a backlog")
            await asyncio.to_thread(rabbitmq.ctl, "set_vm_memory_high_watermark", "absolute", "1000")
            await rig.until(lambda: "memory resource limit alarm set" in _log_of(rabbitmq), "the alarm goes off")
        await rig.until_caught_up()
        await rig.idle_for(rig.scale.outage_seconds)
        require(await rig.says_ready(), "/readyz said not ready while mail was flowing.")
    finally:
        await asyncio.to_thread(rabbitmq.ctl, "set_vm_memory_high_watermark", "0.4")
    await _recover(rig)


async def consumer_timeout(rig: Rig) -> None:
    """The relay stalls, so messages stay unacknowledged until RabbitMQ closes the channel on them."""
    rabbitmq = rig.stage.rabbitmq
    setting = (
        "application:set_env(rabbit, consumer_timeout, {}), application:set_env(rabbit, channel_tick_interval, {})."
    )
    await asyncio.to_thread(rabbitmq.ctl, "eval", setting.format(2000, 500))
    try:
        # Only a new channel has the new time-out.
        await rig.all_workers(Worker.stop)
        await rig.all_workers(Worker.start)
        await rig.until_busy()
        with frozen(rig.flows["rabbitmq"].sink):
            await rig.until(lambda: "has timed out waiting" in _log_of(rabbitmq), "RabbitMQ times a consumer out")
            await rig.idle_for(rig.scale.outage_seconds)
    finally:
        await asyncio.to_thread(rabbitmq.ctl, "eval", setting.format(1_800_000, 60_000))
    await _recover(rig)


async def relay_down(rig: Rig, broker: str) -> None:
    flow, steps = rig.flows[broker], max(2, round(rig.scale.relay_outage_seconds / 10))
    await rig.until_busy()
    began, megabytes = time.monotonic(), []
    await asyncio.to_thread(flow.sink.kill)
    for _ in range(steps):
        flow.producer.burst(rig.scale.backlog // steps)
        await rig.idle_for(rig.scale.relay_outage_seconds / steps)
        async with rig.within(_NOTICE_SECONDS, "Another service's mail", is_recovery=False):
            await rig.until_mail_flows(SERVICES.keys() - {broker})
        require(await rig.says_ready(), "/readyz said not ready, though only a relay was down.")
        megabytes.append(max(worker.megabytes() for worker in rig.workers))
    growth = megabytes[-1] - megabytes[0]
    require(growth <= _MOST_GROWTH_MEGABYTES, f"A worker grew by {growth:.0f} MB with the backlog.")

    await asyncio.to_thread(flow.sink.start)
    most_probes = len(rig.workers) * math.ceil((time.monotonic() - began) / _PROBE_SECONDS[broker])
    # More than the probing deliveries, so the backlog itself is on the move.
    moving = flow.count() + MOST_REPEATS
    async with rig.within(_RELAY_RECOVERY_SECONDS, "Noticing that the relay is back"):
        await rig.until(lambda: flow.count() > moving, "the backlog starts to leave")

    # A later copy starts a failed delivery afresh, so the timelines are asked, and not the states.
    rig.failed_probes = len(await rig.ledger("SELECT FROM happenings WHERE what = 'failed'"))
    require(rig.failed_probes <= most_probes, f"{rig.failed_probes} deliveries failed; {most_probes} could probe.")
    await rig.command("deliveries", "replay", "--status", "failed", "--yes")
    require(flow.repeats() <= MOST_REPEATS * len(rig.workers), f"The relay's crash repeated {flow.repeats()} mails.")


async def _outlast(rig: Rig, part: str, seconds: float) -> None:
    async with rig.within(_NOTICE_SECONDS, f"Owning up to {part} in /readyz", is_recovery=False):
        await rig.until(lambda: rig.blames(part), f"/readyz blames {part}")
    before = [(flow, flow.count()) for flow in rig.flows.values()]
    await rig.idle_for(seconds)
    require(await rig.blames(part), f"/readyz stopped blaming {part} while it was away.")
    if part == "database":
        sent = max(flow.count() - earlier for flow, earlier in before)
        require(sent <= MOST_REPEATS * len(rig.workers), f"{sent} mails left while nothing could be recorded.")
    else:
        await rig.until_mail_flows(SERVICES.keys() - {part})


async def _recover(rig: Rig) -> None:
    async with rig.within(_RECOVERY_SECONDS, "Recovery"):
        await asyncio.gather(rig.until_ready(), rig.until_caught_up(), rig.until_mail_flows())


def _log_of(server: Server) -> str:
    return (server.directory / "rabbitmq-server.log").read_text(errors="replace")
