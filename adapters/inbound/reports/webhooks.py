"""Reports that providers post."""

from domain.reports import Report

PROVIDERS = ("ses", "sendgrid", "mailgun", "postmark")


def read_webhook(provider: str, body: bytes) -> list[Report]:
    raise NotImplementedError


def read_saved_webhook(body: bytes) -> list[Report]:
    raise NotImplementedError
