"""How the mock API counts a request: its tokenizer and its prompt cache.

The tokenizer shares nothing with ctxtop's estimator. It cuts text into short pieces, about 2.4 bytes
each on real tool output, and like a real one it has no fixed ratio.
"""

import hashlib
import json
import re
from itertools import accumulate

_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,4}| ?[A-Z]{1,2}|\d{1,3}|\n+|[ \t]{1,16}|([-=*#])\1{1,7}| ?.", re.DOTALL)
_TOOL_FRAME = 10


def count(value):
    """The tokens of a text, or of any other value as JSON."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return len(_PIECE.findall(text))


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def definition_size(tool):
    return count({key: tool[key] for key in ("name", "description", "input_schema") if key in tool})


def block_size(block, tools=()):
    """A deferred tool costs nothing until a reference loads it."""
    match block["type"]:
        case "text" | "thinking" as kind:
            return count(block[kind])
        case "tool_use":
            return _TOOL_FRAME + count(block["name"]) + count(block["input"])
        case "tool_result":
            return _TOOL_FRAME + sum(block_size(part, tools) for part in blocks_of(block.get("content")))
        case "tool_reference":
            return sum(definition_size(tool) for tool in tools if tool["name"] == block["tool_name"])
    raise ValueError(f"the mock cannot count a {block['type']} block")


def loaded_tools(body):
    return [tool for tool in body.get("tools", []) if not tool.get("defer_loading")]


def system_blocks(body):
    """Without the billing line, which changes with each request and which the API takes out."""
    return [b for b in blocks_of(body.get("system")) if not b["text"].startswith("x-anthropic-billing")]


def message_blocks(body):
    return [block for message in body["messages"] for block in blocks_of(message["content"])]


class PromptCache:
    """Prefixes that ended at a `cache_control` mark, in the order tools, system, messages. None expires."""

    def __init__(self):
        self._prefixes = set()

    def charge(self, body):
        """The input side of this request's `usage`."""
        tools, rest = loaded_tools(body), system_blocks(body) + message_blocks(body)
        sizes = [*map(definition_size, tools), *(block_size(b, body.get("tools", [])) for b in rest)]
        ends, blocks = list(accumulate(sizes)), tools + rest
        keys = list(accumulate(blocks, _extend, initial=body["model"]))[1:]

        read = max((end for end, key in zip(ends, keys, strict=True) if key in self._prefixes), default=0)
        cached, written = read, {"5m": 0, "1h": 0}
        for block, end, key in zip(blocks, ends, keys, strict=True):
            if mark := block.get("cache_control"):
                self._prefixes.add(key)
                written[mark.get("ttl", "5m")] += max(0, end - cached)
                cached = max(cached, end)
        return {
            "input_tokens": ends[-1] - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": n for ttl, n in written.items()},
        }


def _extend(prefix, block):
    unmarked = {key: value for key, value in block.items() if key != "cache_control"}
    return hashlib.sha256((prefix + json.dumps(unmarked, sort_keys=True)).encode()).hexdigest()
