import re
from datetime import UTC, datetime, timedelta
from email.header import decode_header

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adapters.outbound.smtp.headers import MAX_NAME_LENGTH
from adapters.outbound.smtp.mime import MimeWriter
from domain.channels import Channel
from tests.support.smtp_sending import a_mail
from tests.support.smtp_sink import ReceivedMail

HEADERS = ["Date", "Message-ID", "To", "Subject", "From", "Auto-Submitted", "MIME-Version", "Content-Type"]
AWKWARD = ["\r\n", "\n", "\r", "\0", " ", "\u2028", ".", '"', "\\", ",", "<", "=?utf-8?q?=0A?=", "Bcc: x", "--=_part"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=40) | st.text("ab ", max_size=90)).map("".join)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def written(mail, **channel):
    writer = MimeWriter(Channel("Shop", "primary", "relay.test", 25, "shop@example.com", **channel))
    return ReceivedMail(writer.sender, mail.to_email, writer.write(mail, mail.to_email))


def as_one_line(text):
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text).strip()


def assert_fit_for_smtp(mail):
    assert mail.raw.isascii()
    assert mail.raw.endswith(b"\r\n")
    for line in mail.raw.split(b"\r\n"):
        assert len(line) <= (76 if b"=?utf-8?b?" in line else 998)
        assert line.decode().isprintable()
        assert not line.startswith(b".")
    assert mail.message.keys() == HEADERS
    assert not any(part.defects for part in mail.message.walk())


@seeded
@given(texts)
@example("x" * 5000)
@example("word " * 170)
@example("😀" * 100)
def test_any_subject_comes_back(subject):
    mail = written(a_mail(subject=subject, html=""))

    assert_fit_for_smtp(mail)
    assert mail.message["Subject"] == as_one_line(subject)


@seeded
@given(texts)
@example('"' * 5000)
@example("Smith, John " * 10)
@example("Александра Константиновна Иванова")
def test_any_name_comes_back_with_its_one_address(name):
    mail = written(a_mail(name=name, html=""), from_name=name)
    expected = as_one_line(name[:MAX_NAME_LENGTH])

    assert_fit_for_smtp(mail)
    for header, address in (("To", "ada@example.com"), ("From", "shop@example.com")):
        [parsed] = mail.message[header].addresses
        assert parsed.addr_spec == address
        raw = dict(mail.message.raw_items())[header]
        if raw.startswith("=?"):
            # The newer parser puts a space between the encoded words of a name, against RFC 2047.
            assert decode_header(raw)[0][0].decode() == expected
        else:
            assert parsed.display_name == expected


@seeded
@given(texts, texts)
@example("x" * 5000, ".\r\n.\r\n")
def test_any_bodies_come_back(text, html):
    mail = written(a_mail(text=text, html=html))

    assert_fit_for_smtp(mail)
    assert [part.get_content_type() for part in mail.message.walk()][1:] == ["text/plain", "text/html"]
    assert (mail.text, mail.html) == (text.replace("\r\n", "\n"), html.replace("\r\n", "\n"))


@pytest.mark.parametrize(("text", "content"), [("", ""), ("one\ntwo\r\n", "one\r\ntwo\r\n")])
def test_a_mail_without_html_is_plain_text_with_crlf(text, content):
    mail = written(a_mail(text=text))

    assert mail.raw.endswith(b"\r\n")
    assert (mail.message.get_content_type(), mail.message.get_content()) == ("text/plain", content)


def test_a_lone_surrogate_becomes_a_question_mark():
    mail = written(a_mail(name="a\ud800", subject="b\ud800", text="c\ud800"))

    assert (mail.message["To"].addresses[0].display_name, mail.message["Subject"], mail.text) == ("a?", "b?", "c?")


def test_a_mail_has_the_headers_of_automatic_mail():
    message = written(a_mail(), reply_to="help@bücher.example").message

    assert message["Message-ID"] == "<m-1@example.com>"
    assert message["Reply-To"] == "help@xn--bcher-kva.example"
    assert message["Auto-Submitted"] == "auto-generated"
    assert abs(message["Date"].datetime - datetime.now(UTC)) < timedelta(minutes=1)
