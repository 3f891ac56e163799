import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.scrubbing import MAX_LENGTH, scrub


@pytest.mark.parametrize(
    "locator",
    [
        "ada@example.com",
        "ada@localhost",
        '"ada l"@example.com',
        "žofie@bücher.example",
        "mx1.example.com",
        "почта.пример.рф",
        "example.com/help?user=7",
        "https://intranet/reset?token=abc",
        "192.0.2.1",
        "192-0-2-1",
        "2001:db8::1",
        "::1",
        "2001:db8:0:0:0:0:0:1",
        "=?utf-8?b?w6k=?=",
    ],
)
def test_whatever_locates_a_person_or_a_machine_is_hidden(locator):
    assert scrub(f"5.7.1 Refused <{locator}> today") == "5.7.1 Refused <[hidden]> today"


@pytest.mark.parametrize(
    "text",
    [
        "2.0.0 Ok: queued as 4F9D2C0A11",
        "Ok 0100018c2f-7d1e4a52-9b1c-4e0f-000000",
        "OK id=1rXk2p-0004Zq-1B",
        "5.7.708 Access denied. Try again at 10:30:00, e.g. tomorrow.",
    ],
)
def test_codes_ids_and_reasons_are_kept(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    ("text", "private", "scrubbed"),
    [
        ("Bad password xHunter2x", "hunter2", "Bad password x[hidden]x"),
        ("Bad password a.bc de!", "a.bc de!", "Bad password [hidden]"),
        ("Subject: Your code is 49...", "Your code is 493817", "Subject: [hidden]..."),
        ("İİ: al is invalid", "Al", "İİ: [hidden] is invalid"),
        ("5.1.1 User 1 unknown", "1", "5.1.1 User [hidden] unknown"),
        ("From mx.example.com", "example", "From [hidden]"),
        ("No such user", "", "No such user"),
    ],
)
def test_a_private_value_is_hidden_and_the_rest_stays_readable(text, private, scrubbed):
    assert scrub(text, [private]) == scrubbed


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters() | st.sampled_from("\0\r\n\ud800\u2028@.:")), st.integers(1, 500), st.text())
def test_any_text_becomes_one_short_storable_line(text, repeats, private):
    line = scrub(text * repeats, [private])

    assert line.isprintable()
    assert len(line) <= MAX_LENGTH
    assert "@" not in line
