"""Decide when two assistant rows are the same request. The ledger and `cost` both go by this.

The client writes a row for each block of a reply, and the API gives each reply an id of its own. Three
things spoil that. A relay may give one id to all replies, in every session. A gateway may report other
counts at the start of a reply than at its end. `/btw` copies replies under new row and request ids.
"""

import sys

from msgspec import structs

from ctxtop.clients.claude.usage import is_sound, plain_usage, read_usage
from ctxtop.clients.fields import Record, count, label, table, text
from ctxtop.clients.records import Reply
from ctxtop.core.model import Usage

_SHORTEST_UNIQUE_ID = 20
_LONGEST_MODEL_NAME = 160
_MISS_CAUSES = ("model_changed", "tools_changed", "system_changed", "messages_changed")


class Replies:
    """The replies of one file. Pass every assistant row to `identify`, and count user rows in `user_rows`."""

    def __init__(self, main: "Replies | None" = None) -> None:
        """Start a file. A subagent's is given the replies of the session's main file."""
        self.user_rows = 0
        self.unsound: set[str] = set()
        """The ids of the replies whose usage lacks a count or disagrees with itself."""
        self._latest: dict[str, tuple[Reply, object, int]] = {}
        """The latest reply of each message id, with its request id and the value of `user_rows` then."""
        self._renamed: dict[str, str] = {}
        """The reply's id for each row where that is not simply the message id."""
        self._originals: dict[tuple[str, tuple[Usage, ...]], Reply] = main._originals if main else {}
        """The replies of the main thread, by the message id and the usage of each of their rows."""

    def identify(self, reply: Reply, request_id: object, row_id: str, is_sidechain: bool) -> Reply:
        """Return the reply with the id of its request. `reply.id` comes in as the row's message id.

        A message id that may not be unique gets a suffix which a fork of the session shares, and another
        session does not.
        """
        message_id, usages = reply.id, reply.usages
        if is_sidechain and (original := self._originals.get((message_id, usages))):
            return original
        known, known_request_id, user_rows = self._latest.get(message_id) or (None, None, 0)
        same_request_id = request_id == known_request_id or not (request_id and known_request_id)
        if known and same_request_id and usages and usages == known.usages and reply.stopped == known.stopped:
            return known

        if row_id in self._renamed:
            reply.id = self._renamed[row_id]
        elif known and same_request_id and (user_rows == self.user_rows or _continues(reply, known)):
            _join(reply, known)
        elif message_id != row_id and (known or not request_id or len(message_id) < _SHORTEST_UNIQUE_ID):
            new_request_id = text(request_id) if request_id != known_request_id else ""
            reply.id = f"{message_id} {new_request_id or row_id}"

        self._latest[message_id] = (reply, request_id, self.user_rows)
        if reply.id != message_id:
            self._renamed[row_id] = reply.id
        if usages and not is_sidechain:
            self._originals[message_id, usages] = reply
        if reply.whole:
            self.unsound.discard(reply.id)
        elif usages:
            self.unsound.add(reply.id)
        return reply


def _continues(reply: Reply, known: Reply) -> bool:
    """Return whether a row belongs to the known reply of its message id, though user rows lie between."""
    if not (reply.usage and reply.context and known.usage and known.context):
        return not known.stopped or len(reply.id) >= _SHORTEST_UNIQUE_ID
    # A stream opens with an output of 0 or 1. A gateway only guesses the input then, and corrects it later.
    has_only_opened = known.usage.output == 0 or (known.usage.output == 1 and not known.stopped)
    return reply.context == known.context or (has_only_opened and reply.usage.output > known.usage.output)


def _join(reply: Reply, known: Reply) -> None:
    """Make the row part of the known reply, and keep what only the earlier rows reported."""
    reply.id = known.id
    if reply.usage and known.usage and known.context and not reply.context:
        # The last row of a stream may report only the output.
        reply.usages = (structs.replace(known.usage, output=reply.usage.output), *known.usages[1:])
        reply.whole = known.whole
    elif reply.usage and len(reply.usages) < len(known.usages):
        # Only one of the rows shows that a declined attempt is billed.
        reply.usages = (reply.usage, *known.usages[1:])


def read_reply(message: Record, row_id: str, branch: str) -> Reply:
    """Return what one row says about its reply. The id is the message id, or else the row's."""
    get = message.get
    model, usage = text(get("model")), table(get("usage"))
    model = sys.intern(label(model) if len(model) > _LONGEST_MODEL_NAME else model)
    plain = plain_usage(usage, model)
    usages, output = ((plain,), plain.output) if plain else read_usage(usage, model, message)
    reply = Reply(text(get("id")) or row_id, model, usages, output, get("stop_reason") is not None)
    reply.branch, reply.whole = branch, plain is not None or (reply.context is not None and is_sound(usage))
    if details := usage.get("output_tokens_details"):
        reply.thinking_tokens = count(table(details).get("thinking_tokens"))
    if diagnostics := get("diagnostics"):
        reason = table(table(diagnostics).get("cache_miss_reason")).get("type")
        reply.miss_cause = reason.replace("_", "-") if reason in _MISS_CAUSES else None
    return reply
