"""Node.js, for the examples and the benchmark's peer: `python -m entrypoints.local.node COMMAND` runs with it."""

import os
import shutil
import sys

from entrypoints.local.processes import LaunchError
from entrypoints.local.programs import NODE, locate, search_path


def environment_with_node() -> dict[str, str]:
    """This process's environment, with `node` and `npm` on the PATH: the machine's own, if it has both."""
    if shutil.which("node") and shutil.which("npm"):
        return dict(os.environ)
    return {**os.environ, "PATH": search_path(locate(NODE))}


if __name__ == "__main__":
    try:
        os.execvpe(sys.argv[1], sys.argv[1:], environment_with_node())
    except LaunchError as error:
        sys.exit(str(error))
