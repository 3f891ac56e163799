"""Reports that come as mail."""

from collections.abc import Iterator

from domain.reports import Report


def read_reports(raw: bytes) -> list[Report]:
    raise NotImplementedError


def split_mailbox(raw: bytes) -> Iterator[bytes]:
    raise NotImplementedError
