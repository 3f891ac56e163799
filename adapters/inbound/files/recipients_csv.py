"""Reads recipients from a CSV file of any length, refusing whatever could lose an opt-out unnoticed."""

import csv
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from pathlib import Path

from adapters.inbound.files.errors import FileProblems, unreadable
from adapters.inbound.files.recipients_header import FIELDS, MAY_BE_CONSENT, read_header
from domain.addresses import address_problem
from domain.consent import Category, Recipient
from domain.entry_rules import MAX_LANGUAGE_LENGTH, line_problem, topic_problem

_MAX_PROBLEMS = 20
_BATCH = 1000
# 1.2E+11, 42.0, 1,234,567 and #REF!
_MANGLED_ID = re.compile(r"\d+(?:[.,]\d+)?[Ee]\+\d+|\d+[.,]00?|\d{1,3}(?:,\d{3})+|#N/A|#[A-Z/0]+[!?]")
# In a column that is not read, these suggest consent under a heading that nobody could foresee.
_CONSENT_WORDS = frozenset({"yes", "no", "true", "false", "x", "unsubscribed", "opted out", *map(str, Category)})

# A recipient, and the line that its row begins on.
_Row = tuple[int, Recipient]


@contextmanager
def read_recipients(path: Path) -> Iterator["RecipientFile"]:
    """Raises `FileProblems` on entry if the file or its header is unusable."""
    with ExitStack() as stack:
        try:
            recipients = RecipientFile(str(path), stack.enter_context(path.open(encoding="utf-8-sig", newline="")))
        except (OSError, UnicodeDecodeError) as error:
            raise FileProblems([f"{path}: {unreadable(error)}"]) from None
        yield recipients


class RecipientFile:
    """Gives each user once, in one pass. A bad row ends the pass in `FileProblems`, so commit only after it."""

    def __init__(self, name: str, lines: Iterator[str]) -> None:
        self._name = name
        self._lines = lines
        self._header = read_header(lines, name)
        self._problems: list[tuple[int, str]] = []
        columns = self._header.columns
        self.fields = frozenset(filter(None, columns))
        self._unread = {index: heading for index, heading in enumerate(self._header.headings) if not columns[index]}
        self.ignored_columns = tuple(filter(None, self._unread.values()))
        # An absent column is read from an empty cell added to the end of each row.
        self._pick = itemgetter(*(columns.index(field) if field in columns else -1 for field in FIELDS))

    def __iter__(self) -> Iterator[Recipient]:
        rows = self._rows()
        # A nameless SQLite database is a temporary file, so memory stays flat however many ids there are.
        with closing(sqlite3.connect("", check_same_thread=False)) as seen:
            seen.execute("PRAGMA cache_size = -16000")
            seen.execute("CREATE TABLE users (id INTEGER PRIMARY KEY, line INTEGER, digest INTEGER)")
            while batch := list(islice(rows, _BATCH)):
                new = self._without_repeats(batch, seen)
                if not self._problems:
                    yield from (recipient for _, recipient in new)
        if self._problems:
            self._problems.sort(key=itemgetter(0))
            problems = [f"{self._name}, line {line}: {problem}" for line, problem in self._problems[:_MAX_PROBLEMS]]
            if len(problems) == _MAX_PROBLEMS:
                problems.append(f"{self._name}: stopped after {_MAX_PROBLEMS} problems; there may be more")
            raise FileProblems(problems)

    def _rows(self) -> Iterator[_Row]:
        reader = csv.reader(self._lines, delimiter=self._header.separator, skipinitialspace=True, strict=True)
        first = line = self._header.line + 1
        try:
            for cells in reader:
                if recipient := self._recipient(line, list(map(str.strip, cells))):
                    yield line, recipient
                if len(self._problems) >= _MAX_PROBLEMS:
                    return
                line = first + reader.line_num
        except csv.Error as error:
            self._problems.append((line, f"is not valid CSV ({error}); look for a quotation mark out of place"))
        except (OSError, UnicodeDecodeError) as error:
            raise FileProblems([f"{self._name}: {unreadable(error)}"]) from None

    def _recipient(self, line: int, cells: list[str]) -> Recipient | None:
        """None for an empty row, a repeated header, or a bad row, whose problems are noted."""
        if not any(cells) or tuple(cells) == self._header.headings:
            return None
        if problem := self._shape_problem(cells):
            self._problems.append((line, problem))
            return None
        user_id, email, name, language, out_cell, in_cell = self._pick([*cells, ""])
        opted_out, out_problem = _consent(out_cell)
        opted_in, in_problem = _consent(in_cell)
        problems = (
            _id_problem(user_id),
            address_problem(email) if email else "is empty",
            line_problem(name),
            line_problem(language, MAX_LANGUAGE_LENGTH),
            out_problem,
            in_problem,
        )
        if not any(problems):
            return Recipient(user_id, email, name, language or None, opted_out, opted_in)
        found = zip(FIELDS, problems, strict=True)
        self._problems += ((line, f"{field} {problem}") for field, problem in found if problem)
        return None

    def _shape_problem(self, cells: list[str]) -> str | None:
        # Even an empty extra cell counts: a name with a bare comma moves opt-outs into the next column.
        if len(cells) != (width := len(self._header.columns)):
            separator = self._header.separator
            fix = f"put quotes round a cell that holds {separator!r}" if len(cells) > width else "keep empty cells too"
            return f"has {len(cells)} cell{'s' * (len(cells) > 1)}, but the header has {width}; {fix}"
        for index, heading in self._unread.items():
            if cells[index] and not heading:
                return f"column {index + 1} has a value but no heading; name the column, or remove it"
            if cells[index].casefold() in _CONSENT_WORDS:
                return f"{cells[index]!r} in the column {heading!r} {MAY_BE_CONSENT}"
        return None

    def _without_repeats(self, batch: list[_Row], seen: sqlite3.Connection) -> list[_Row]:
        # Ids are kept as 64-bit hashes, for speed. Two that clashed would refuse the file, and never drop a row.
        records = [(hash(recipient.user_id), line, hash(recipient)) for line, recipient in batch]
        if seen.executemany("INSERT OR IGNORE INTO users VALUES (?, ?, ?)", records).rowcount == len(batch):
            return batch
        new = []
        for (line, recipient), (id_hash, _, digest) in zip(batch, records, strict=True):
            first, first_digest = seen.execute("SELECT line, digest FROM users WHERE id = ?", (id_hash,)).fetchone()
            if first == line:
                new.append((line, recipient))
            elif digest != first_digest:
                problem = f"user_id {recipient.user_id!r} is also on line {first}, with other data; merge the two rows"
                self._problems.append((line, problem))
        return new


def _id_problem(user_id: str) -> str | None:
    if not user_id:
        return "is empty"
    if _MANGLED_ID.fullmatch(user_id):
        return f"{user_id!r} looks rewritten by a spreadsheet; export the ids again, with the column formatted as text"
    return line_problem(user_id)


@lru_cache(maxsize=256)
def _consent(cell: str) -> tuple[frozenset[str], str | None]:
    """The topics and categories in a cell, and the first problem with them."""
    words = re.findall(r"[^\s,;|]+", cell)
    return frozenset(words), next(filter(None, map(topic_problem, words)), None)
