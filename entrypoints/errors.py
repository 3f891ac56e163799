"""What the person at the terminal can put right."""


class UsageError(Exception):
    """Its text is shown as it is, one problem a line, without a trace."""
