"""A block's text, read from disk again when someone wants to see it."""

from pathlib import Path

from ctxtop.model import Block
from ctxtop.transcript.rows import Decoder
from ctxtop.transcript.salvage import salvage
from ctxtop.transcript.tail import MAX_LINE_BYTES


def read_body(path: Path, block: Block) -> str | None:
    """None if the transcript does not hold it, or no longer does."""
    if block.offset < 0:
        return None
    try:
        with open(path, "rb") as file:
            file.seek(block.offset)
            line = file.readline(MAX_LINE_BYTES)
    except OSError:
        return None
    for record in salvage(line).records:
        row = Decoder().decode(record, block.offset)
        if row is None or block.part >= len(row.parts) or row.parts[block.part].kind != block.kind:
            continue
        part = row.parts[block.part]
        if block.kind == "result" and block.call and part.tool_use_id != block.call.id:
            continue
        images = [f"[image, {width}x{height}]" if width else "[image]" for width, height in part.images]
        return "\n".join(filter(None, [part.text.decode(errors="replace"), *images])) or None
    return None
