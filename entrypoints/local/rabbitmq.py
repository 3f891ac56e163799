"""A throwaway RabbitMQ, with an Erlang port mapper (epmd) of its own."""

from pathlib import Path

from entrypoints.local.processes import run
from entrypoints.local.programs import RABBITMQ, Source, locate, search_path
from entrypoints.local.server import HOST, Certificate, Server, free_port, is_listening

# For every Erlang VM: the broker, those that it starts to look around, and rabbitmqctl.
_ERLANG_FLAGS = (
    "-start_epmd false",  # The one that Erlang starts is a daemon, and would outlive us.
    "-kernel inet_dist_use_interface {127,0,0,1}",
    "+sbwt none +sbwtdcpu none +sbwtdio none",  # Idle schedulers sleep at once, instead of spinning on a shared core.
)


class RabbitMQ(Server):
    """The login is guest / guest. `management` adds the web UI and its HTTP API, and `tls` adds `tls_port`."""

    def __init__(
        self,
        *,
        management: bool = False,
        tls: Certificate | None = None,
        port: int | None = None,
        management_port: int | None = None,
        source: Source | None = None,
    ) -> None:
        super().__init__(port=port, source=source)
        self._management_port = management_port or (free_port() if management else None)
        self._tls = tls
        self.tls_port = free_port() if tls else None
        self._epmd_port = free_port()
        self._distribution_port = free_port()

    @property
    def url(self) -> str:
        return f"amqp://guest:guest@{HOST}:{self.port}/"

    @property
    def management_url(self) -> str | None:
        return f"http://{HOST}:{self._management_port}" if self._management_port else None

    def ctl(self, *arguments: str) -> str:
        """Run rabbitmqctl against this broker, and return what it printed."""
        return run([self._programs() / "rabbitmqctl", *arguments], cwd=self.directory, env=self._environment())

    def _ports(self) -> list[int]:
        return [port for port in (self.port, self._management_port, self.tls_port) if port]

    def _launch(self) -> None:
        self._configure()
        environment = self._environment()
        self._spawn(["epmd"], env=environment).wait_until(lambda: is_listening(self._epmd_port))
        broker = self._spawn([self._programs() / "rabbitmq-server"], env=environment)
        broker.wait_until(lambda: all(map(is_listening, self._ports())))

    def _configure(self) -> None:
        settings = [f"listeners.tcp.1 = {HOST}:{self.port}"]
        if self._tls:
            settings += [f"listeners.ssl.1 = {HOST}:{self.tls_port}", "ssl_options.verify = verify_none"]
            settings += [f"ssl_options.certfile = {self._tls.chain}", f"ssl_options.keyfile = {self._tls.key}"]
        plugins = ""
        if self._management_port:
            settings += [f"management.tcp.ip = {HOST}", f"management.tcp.port = {self._management_port}"]
            plugins = "rabbitmq_management"
        (self.directory / "rabbitmq.conf").write_text("\n".join(settings) + "\n")
        (self.directory / "enabled_plugins").write_text(f"[{plugins}].\n")

    def _environment(self) -> dict[str, str]:
        """Names every file, so that nothing is taken from a RabbitMQ that the machine may have of its own."""
        return {
            "PATH": search_path(self._programs()),
            "HOME": str(self.directory),  # Where Erlang keeps the cookie that admits rabbitmqctl.
            "LANG": "C.UTF-8",
            "ERL_AFLAGS": " ".join(_ERLANG_FLAGS),
            "ERL_EPMD_ADDRESS": HOST,
            "ERL_EPMD_PORT": str(self._epmd_port),
            "RABBITMQ_NODENAME": "rabbit@localhost",
            "RABBITMQ_DIST_PORT": str(self._distribution_port),
            "RABBITMQ_CONF_ENV_FILE": str(self.directory / "rabbitmq-env.conf"),
            "RABBITMQ_CONFIG_FILE": str(self.directory / "rabbitmq.conf"),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(self.directory / "advanced.config"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.directory / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.directory / "data"),
            "RABBITMQ_LOG_BASE": str(self.directory),
            "RABBITMQ_LOGS": "-",
            # Makes the start script become the Erlang VM, where it would fork one into another process group.
            "RUNNING_UNDER_SYSTEMD": "true",
        }

    def _programs(self) -> Path:
        return locate(RABBITMQ, self._source)
