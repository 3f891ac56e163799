"""Writes a mail as the bytes that SMTP carries.

Bodies are base64 and no header line starts with a dot, so the result needs no dot-stuffing, and no text can
imitate the boundary.
"""

import time
from email.utils import formatdate
from functools import lru_cache

import pybase64

from adapters.outbound.smtp.headers import mailbox, unstructured, wire_address
from domain.channels import Channel
from domain.mail import Mail

_TEXT = b"Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n"
_HTML = _TEXT.replace(b"text/plain", b"text/html")
_FIRST_PART = b'Content-Type: multipart/alternative; boundary="=_part"\r\n\r\n--=_part\r\n' + _TEXT
_SECOND_PART = b"\r\n--=_part\r\n" + _HTML
_END_OF_PARTS = b"\r\n--=_part--\r\n"


class MimeWriter:
    """Holds what is the same in every mail of a channel. Raises `UnusableAddressError` for the channel's own."""

    def __init__(self, channel: Channel) -> None:
        self.sender = wire_address(channel.from_email)
        self._domain = self.sender.rpartition("@")[2]
        reply_to = f"Reply-To: {wire_address(channel.reply_to)}\r\n" if channel.reply_to else ""
        self._common_headers = (
            f"From: {mailbox(channel.from_name or '', self.sender)}\r\n"
            f"{reply_to}"
            "Auto-Submitted: auto-generated\r\n"
            "MIME-Version: 1.0\r\n"
        )
        self.needs_smtputf8 = not self._common_headers.isascii()

    def write(self, mail: Mail, recipient: str) -> bytes:
        """`recipient` is the mail's `wire_address`."""
        content = mail.content
        headers = (
            f"Date: {_date(int(time.time()))}\r\n"
            f"Message-ID: <{mail.message_id}@{self._domain}>\r\n"
            f"To: {mailbox(mail.to_name, recipient)}\r\n"
            f"Subject: {unstructured(content.subject)}\r\n"
            f"{self._common_headers}"
        ).encode()
        if content.html is None:
            return b"".join((headers, _TEXT, _base64(content.text)))
        return b"".join(
            (headers, _FIRST_PART, _base64(content.text), _SECOND_PART, _base64(content.html), _END_OF_PARTS)
        )


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second).replace("-0000", "+0000")


def _base64(text: str) -> bytes:
    data = text.encode(errors="replace")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    # Text has CRLF line ends under its encoding too (RFC 2045, section 6.8).
    return pybase64.encodebytes(data.replace(b"\n", b"\r\n")).replace(b"\n", b"\r\n")
