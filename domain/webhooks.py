"""When a webhook that failed is called again."""

import math

TRIED_FOR = 86_400
_SHORTEST_WAIT = 0.01
_LONGEST_WAIT = 3600


def wait_after(attempt: int, age: float, first_wait: float, chance: float) -> float | None:
    """None once it is time to give up. `chance`, from 0 to 1, spreads the waits."""
    if age >= TRIED_FOR:
        return None
    doubled = math.ldexp(max(first_wait, _SHORTEST_WAIT), min(attempt - 1, 32))
    return min(doubled, _LONGEST_WAIT) * (3 + chance) / 4
