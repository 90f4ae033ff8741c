"""What screens and reports call a block."""

from ctxtop.core.model import Block, Call


def call_of(block: Block) -> Call | None:
    """Return the call whose input or result the block is. A notification about a call is neither."""
    return block.call if block.category in ("tool_input", "tool_result") else None


def tool_of(block: Block) -> str:
    """Return one word for what a block is, such as `Bash` or `reply`."""
    if call := call_of(block):
        return "mcp" if call.action == "mcp" else call.tool
    return {"user": "you", "startup": "start-up"}.get(block.category, block.category)


def tool_name(call: Call) -> str:
    """Return the tool's name for people. An MCP tool's name starts with its server's."""
    return call.tool.removeprefix("mcp__").replace("__", " ")


def subject_of(block: Block) -> str:
    """Return what a block is about, such as a file, a command or the start of its text."""
    if not (call := call_of(block)):
        return block.label
    return f"{tool_name(call)} {call.subject}".rstrip() if call.action == "mcp" else call.gist


def block_name(block: Block) -> str:
    """Return the subject, after the tool's name where the subject alone would not show the tool."""
    call = call_of(block)
    return f"{tool_of(block)} {subject_of(block)}" if call and not call.shell else subject_of(block)
