"""What one mail may cost. Rendering is synchronous and cannot be timed out, so its work is counted instead."""

from contextvars import ContextVar

MAX_TEMPLATE_CHARACTERS = 500_000
MAX_TEMPLATE_TOKENS = 10_000
MAX_SUBJECT_CHARACTERS = 10_000
MAX_RENDERED_CHARACTERS = 4_000_000
MAX_HANDLED_CHARACTERS = 16_000_000
MAX_STEPS = 1_000_000
MAX_CALL_DEPTH = 50
MAX_NESTING = 100
MAX_WIDTH = 1_000
MAX_DIGITS = 100
MAX_ATTRIBUTES = 200
MAX_PATTERN_CHARACTERS = 100
MAX_PARTIAL_DEPTH = 10
MAX_INLINED_ELEMENTS = 5_000
MAX_INLINED_DEPTH = 200
MAX_INLINED_SELECTORS = 1_000
MAX_INLINED_PAIRS = 250_000

# A list's slot is a pointer, so it counts as this many characters.
SLOT = 8
_CONTAINERS = (list, tuple, dict)


class TemplateFaultError(Exception):
    """A fault in our own words. Unlike a library's, its text never holds a variable's value."""


class Meter:
    """What is left of one mail's allowance."""

    __slots__ = ("characters", "depth", "steps")

    def __init__(self) -> None:
        self.steps = MAX_STEPS
        self.characters = MAX_HANDLED_CHARACTERS
        self.depth = 0


METER: ContextVar[Meter] = ContextVar("meter")


def spend(steps: int, characters: int = 0) -> None:
    """Whatever can make much out of little calls this before it starts."""
    meter = METER.get()
    meter.steps -= steps
    meter.characters -= characters
    if meter.steps < 0:
        raise TemplateFaultError(f"rendering takes more than the limit of {MAX_STEPS:,} steps")
    if characters > MAX_RENDERED_CHARACTERS:
        raise TemplateFaultError(f"a value is larger than the limit of {MAX_RENDERED_CHARACTERS:,} characters")
    if meter.characters < 0:
        raise TemplateFaultError(f"rendering handles more than the limit of {MAX_HANDLED_CHARACTERS:,} characters")


def spend_on(value: object) -> None:
    """Pays for visiting all of a value, as comparing, hashing and sorting do. A list may hold another many times."""
    if isinstance(value, str):
        spend(1, len(value))
        return
    level = [value] if isinstance(value, _CONTAINERS) else []
    for _ in range(MAX_NESTING):
        if not level:
            return
        below, characters = [], 0
        for container in level:
            members = [*container, *container.values()] if isinstance(container, dict) else container
            spend(5 + len(members))
            for member in members:
                if isinstance(member, str):
                    characters += len(member)
                elif isinstance(member, _CONTAINERS):
                    below.append(member)
        spend(0, characters)
        level = below
    raise TemplateFaultError(f"a value is nested deeper than the limit of {MAX_NESTING}")


def checked_width(width: object) -> int:
    if not isinstance(width, int) or not 0 <= width <= MAX_WIDTH:
        raise TemplateFaultError(f"a width or precision must be a whole number within the limit of {MAX_WIDTH:,}")
    return width
