"""Whether this process can do its job."""

import structlog

log = structlog.get_logger()


class Health:
    """Each part reports on itself. Only a change is logged, so an outage is two lines however long it lasts."""

    def __init__(self) -> None:
        self._problems: dict[str, str | None] = {}

    def expect(self, part: str) -> None:
        self._problems.setdefault(part, "starting")

    def working(self, part: str) -> None:
        if self._problems.get(part, "starting") is not None:
            log.info("part_working", part=part)
        self._problems[part] = None

    def failing(self, part: str, problem: str) -> None:
        if self._problems.get(part) != problem:
            log.error("part_failing", part=part, problem=problem)
        self._problems[part] = problem

    def is_working(self, part: str) -> bool:
        return self._problems.get(part, "starting") is None

    def problems(self) -> dict[str, str | None]:
        return dict(self._problems)
