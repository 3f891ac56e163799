"""Running the service."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from entrypoints.commands.running import run, with_app

if TYPE_CHECKING:
    from entrypoints.container import App

commands = typer.Typer()


class Part(StrEnum):
    WORKER = "worker"
    WEB = "web"


@commands.command(epilog="Example: POSTBRIDGE_RABBITMQ_URL=amqp://guest:guest@localhost postbridge serve")
def serve(only: Annotated[Part | None, typer.Option(help="Run just one part. Both answer the probes.")] = None) -> None:
    """Migrate, then run the workers and the web server."""
    from entrypoints.logs import configure_logging
    from entrypoints.serve import serve as serve_until_stopped
    from entrypoints.settings import load_settings

    async def work() -> None:
        settings = load_settings()
        configure_logging(settings.log_level)
        await serve_until_stopped(settings, worker=only is not Part.WEB)

    run(work)


@commands.command(epilog="Example: POSTBRIDGE_DATABASE_URL=postgresql://db/mail postbridge migrate")
def migrate() -> None:
    """Bring the database's schema up to date. Every other command does this too."""

    async def work(_app: "App") -> None:
        typer.echo("The schema is up to date.")

    with_app(work)


@commands.command(epilog="Example: postbridge demo")
def demo() -> None:
    """Send mail through throwaway brokers, and show what arrived and what came back."""
    from entrypoints.local.demo import run_demo

    run(run_demo)


@commands.command(epilog="Example: DEVELOPMENT_EMAIL_SERVICE_NAME=Shop postbridge dev")
def dev() -> None:
    """Keep the service, both brokers and an inbox running on this machine."""
    from entrypoints.local.dev import run_dev

    run(run_dev)
