"""Remarks and errors for the user, in a form that `--redact` can show.

With `--redact`, standard error shows a `Message` with its names taken out, and withholds all other text.
So a remark that was written as an f-string can be unhelpful there, but it can never give a name away.
"""

from datetime import date


class UserError(Exception):
    """A bad call or unreadable input. Its message is one line that names the cause."""


class Message(str):
    """A sentence for the user, with a second form that names nothing private."""

    redacted: str


def message(template: str, **values: object) -> Message:
    """Fill in a literal template: `message("no such file: {file}", file=path)`.

    The redacted form keeps numbers, dates and other messages. It has `<file>` for any other value.
    """
    made = Message(template.format(**values))
    made.redacted = template.format(**{name: _redacted(name, value) for name, value in values.items()})
    return made


def public(text: str) -> Message:
    """Mark text that holds nothing from a transcript, a path or the command line."""
    made = Message(text)
    made.redacted = text
    return made


def _redacted(name: str, value: object) -> object:
    if isinstance(value, Message):
        return value.redacted
    return value if isinstance(value, int | float | date) else f"<{name}>"
