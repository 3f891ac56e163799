"""The little of HTML's grammar that is needed here. Every pattern is linear in its input."""

import re

# What follows a tag's name, up to its ">". It stops early at a quote that is never closed.
TAG_BODY = r"""(?:[^>=]+|=\s*(?:"[^"]*"|'[^']*'|(?=[^"'\s])|\Z))*"""
# Matches once it has begun, closed or not, so that a search never starts over.
TAG = re.compile(rf"<[a-zA-Z][^\s/>]*(?P<body>{TAG_BODY})")
ATTRIBUTE = re.compile(r"""(?P<name>[^\s/>=]+)(?:\s*=\s*(?P<value>"[^"]*"|'[^']*'|[^\s>]*))?""")


def unquoted(value: str) -> str:
    return value[1:-1] if value.startswith(('"', "'")) else value
