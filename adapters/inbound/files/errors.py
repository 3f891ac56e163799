"""How a file's faults are told to the person who wrote it."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class FileProblems(Exception):  # noqa: N818 (it is a list of them)
    """Each problem is one line that says where it is and how to fix it."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(self.problems))


def closest(unknown: str, known: Collection[str]) -> str | None:
    return next(iter(get_close_matches(unknown.casefold(), known, n=1, cutoff=0.7)), None)


def suggestion(unknown: str, known: Collection[str]) -> str:
    close = closest(unknown, known)
    return f"did you mean {close!r}?" if close else f"the choices are {', '.join(known)}"


def unreadable(error: OSError | UnicodeDecodeError) -> str:
    """Words that follow the file's name."""
    if isinstance(error, UnicodeDecodeError):
        return "is not UTF-8 text; save it again with the encoding UTF-8"
    return "does not exist" if isinstance(error, FileNotFoundError) else f"cannot be read ({error.strerror})"
