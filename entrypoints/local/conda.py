"""`python -m entrypoints.local.conda SPEC FOLDER` installs a conda-forge package with all that it needs.

A process of its own keeps the solver's threads, memory and event loop out of the launcher's caller.
"""

import asyncio
import sys

import rattler
from rattler.exceptions import GatewayError, InstallerError, SolverError


async def install(spec: str, prefix: str) -> None:
    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    _, spec, prefix = sys.argv
    try:
        asyncio.run(install(spec, prefix))
    except (GatewayError, InstallerError, SolverError) as error:
        sys.exit(f"conda-forge did not serve {spec} for this machine: {error}")
