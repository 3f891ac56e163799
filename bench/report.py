"""The figures of a run, as a Markdown table."""

import os
import platform
from statistics import median

from bench.cases import Case
from bench.laps import Lap

Laps = dict[Case, dict[str, list[Lap]]]


def table(laps: Laps) -> str:
    lines = [
        "| Case | Contender | Mails/s | Slowest to fastest | Against Node | CPU per mail | Peak memory |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    for case, contenders in laps.items():
        speeds = {name: [lap.mails_per_second for lap in own] for name, own in contenders.items()}
        for name, own in contenders.items():
            cells = [
                case.description,
                name,
                f"{median(speeds[name]):,.0f}",
                f"{min(speeds[name]):,.0f} to {max(speeds[name]):,.0f}",
                f"{median(speeds[name]) / median(speeds['node']):.2f}x" if "node" in speeds else "",
                f"{median(lap.cpu_microseconds_per_mail for lap in own):,.0f} µs",
                f"{max(lap.peak_megabytes for lap in own):,.0f} MB",
            ]
            lines.append(f"| {' | '.join(cells)} |")
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return "\n".join([*lines, "", f"{machine}. Only figures from one run can be compared."])
