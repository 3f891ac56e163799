"""What a catalog entry must satisfy, wherever it was typed."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from ipaddress import ip_address
from unicodedata import is_normalized
from urllib.parse import urlsplit

from domain.addresses import address_problem
from domain.catalog import Entry, Route, Service
from domain.channels import Channel, Tls
from domain.consent import Category
from domain.templates import Template

MAX_NAME_LENGTH = 200
MAX_LANGUAGE_LENGTH = 35
_MAX_LINE_LENGTH = 2000
_MAX_CONNECTIONS = 1000
_MAX_NUMBER = 2**31 - 1

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_UNSENDABLE = re.compile(r"[\x00\ud800-\udfff]")
_HOST_NAME = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})*\.?")
_TOPIC = re.compile(r"[^\W\d_](?:[\w.:/-]*\w)?")
# What people write for "everything" and "nothing". Taken for a topic, such an opt-out would stop no mail.
_ANSWERS = frozenset({"all", "false", "n", "n/a", "nan", "no", "none", "null", "true", "x", "y", "yes"})

# Each field that was looked at, with its problem if it has one.
_Findings = Iterator[tuple[str, str | None]]


def entry_problems(entry: Entry) -> list[str]:
    """Everything wrong with the entry taken alone, template syntax apart. Each begins with the field's name."""
    match entry:
        case Service():
            findings = _service(entry)
        case Channel():
            findings = _channel(entry)
        case Template():
            findings = _template(entry)
        case Route():
            findings = _route(entry)
    return [f"{field}: {problem}" for field, problem in findings if problem]


def line_problem(text: str | None, limit: int = MAX_NAME_LENGTH) -> str | None:
    """Why the text is not one short line. None and blank text pass."""
    if not text:
        return None
    if len(text) > limit:
        return f"has {len(text)} characters; shorten it to {limit} or fewer"
    if not text.isprintable() and _CONTROL.search(text):
        return "holds a line break or another control character; remove it"
    return None


def topic_problem(topic: str | None) -> str | None:
    """Why the word cannot stand in a list of opt-outs or opt-ins."""
    if topic is None:
        return None
    if problem := _name(topic):
        return problem
    word = topic.casefold()
    if word in _ANSWERS or not _TOPIC.fullmatch(topic) or not is_normalized("NFKC", topic):
        return f"{topic!r} is not the name of a topic or a category; write one such as jobActivity or marketing"
    for category in get_close_matches(word, [category.value for category in Category], n=1, cutoff=0.92):
        if category != word and abs(len(category) - len(word)) <= 1:
            return f"{topic!r} looks like a misspelt category; did you mean {category!r}?"
    return None


def _service(service: Service) -> _Findings:
    yield "name", _name(service.name)
    yield "default_language", _name(service.default_language, MAX_LANGUAGE_LENGTH)
    yield "opt_out_text", _text(service.opt_out_text)
    yield "directory_token", line_problem(service.directory_token, 8000)
    if service.directory_url is not None:
        yield "directory_url", _directory_url(service.directory_url)
    elif service.directory_token:
        yield "directory_url", "is missing, so the directory token has no use; set the URL, or remove the token"


def _channel(channel: Channel) -> _Findings:
    yield "service", _name(channel.service)
    yield "name", _name(channel.name)
    yield "host", _name(channel.host, 253) or _host(channel.host)
    yield "port", _number(channel.port, 1, 65535)
    yield "from_email", _address(channel.from_email)
    yield "from_name", line_problem(channel.from_name)
    yield "reply_to", _address(channel.reply_to)
    yield "username", line_problem(channel.username, _MAX_LINE_LENGTH)
    yield "password", line_problem(channel.password, _MAX_LINE_LENGTH)
    yield "connections", _number(channel.connections, 1, _MAX_CONNECTIONS)
    yield "priority", _number(channel.priority, 0, _MAX_NUMBER)
    yield "daily_limit", _limit(channel.daily_limit)
    yield "monthly_limit", _limit(channel.monthly_limit)
    if channel.username and channel.tls is Tls.NONE:
        yield "tls", 'is "none", which would send the password in clear; use "starttls" or "tls", or remove the login'
    if channel.username and not channel.password:
        yield "password", "is missing; give one (password_env in a catalog file), or remove the username"
    if channel.password and not channel.username:
        yield "username", "is missing; give one, or remove the password"


def _template(template: Template) -> _Findings:
    yield "service", _name(template.service)
    yield "key", _name(template.key)
    yield "language", _name(template.language, MAX_LANGUAGE_LENGTH)
    yield "subject", _text(template.subject, "write one")
    yield "html", _text(template.html)
    yield "text", _text(template.text)
    yield "topic", topic_problem(template.topic)
    if template.html is None and template.text is None:
        yield "html", "is missing, and so is text; give the mail at least one of them"
    for field, names in (("required", template.required), ("optional", template.optional)):
        for problem in dict.fromkeys(filter(None, map(_name, names))):
            yield field, f"a variable's name {problem}"
    for name in sorted({*template.required} & {*template.optional}):
        yield "optional", f"{name!r} is also required; keep it in one of the two lists"


def _route(route: Route) -> _Findings:
    yield "service", _name(route.service)
    yield "event", _name(route.event)
    yield "template", _name(route.template)
    yield "topic", topic_problem(route.topic)


def _name(name: str, limit: int = MAX_NAME_LENGTH) -> str | None:
    if not name.strip():
        return "is blank; give it a value"
    if name != name.strip():
        return "begins or ends with white space; remove that, since it is matched exactly"
    return line_problem(name, limit)


def _text(text: str | None, fix: str = "write some text, or leave it out") -> str | None:
    if text is None:
        return None
    if not text.strip():
        return f"is blank; {fix}"
    return "holds a NUL or half a character; save it as UTF-8 text" if _UNSENDABLE.search(text) else None


def _number(number: int, lowest: int, highest: int) -> str | None:
    return None if lowest <= number <= highest else f"is {number}; use a number from {lowest} to {highest}"


def _limit(limit: int | None) -> str | None:
    # Zero is refused because it reads as "no limit" to some, and would stop all mail.
    problem = None if limit is None else _number(limit, 1, _MAX_NUMBER)
    return problem and f"{problem}, or leave it out for no limit"


def _address(address: str | None) -> str | None:
    problem = None if address is None else address_problem(address)
    return problem and f"{problem}; write the address alone, as in shop@example.com"


def _host(host: str) -> str | None:
    try:
        ip_address(host)
    except ValueError:
        if "://" in host:
            return "is a URL; write the host name alone, as in smtp.example.com, and set port and tls"
        if re.search(r":\d+$", host):
            return "includes a port; write the host name alone, and put the number in port"
        if not _HOST_NAME.fullmatch(host):
            return "is not a host name or an IP address; write one such as smtp.example.com"
    return None


def _directory_url(url: str) -> str | None:
    example = "as in https://example.com/users/{user_id}"
    if problem := _name(url, _MAX_LINE_LENGTH):
        return problem
    try:
        parts = urlsplit(url)
        if "{user_id}" in parts.netloc:
            return f"has {{user_id}} in the host, so an event could choose the server; put it in the path, {example}"
        usable = parts.scheme in ("http", "https") and parts.port != 0 and not _host(parts.hostname or "")
    except ValueError:
        usable = False
    if not usable or " " in url:
        return f"is not an http or https URL; write it {example}"
    if "@" in parts.netloc:
        return "holds a login, which would be stored and exported in clear; use a directory token"
    if "{user_id}" not in parts.path and "{user_id}" not in parts.query:
        return f"lacks {{user_id}}; put that in the path or the query, {example}"
    return None
