"""A POSIX shell's command line as a list of commands, by way of tree-sitter."""

import re
from functools import cache
from typing import TYPE_CHECKING

from ctxtop.transcript.shell.syntax import Command

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_has_syntax = re.compile(r"""['"\\`|&;<>(){}#!\n]""").search
_QUOTING = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_ESCAPE = re.compile(r'\\(["\\$`])')
_SEQUENCES = frozenset(
    {"list", "pipeline", "redirected_statement", "negated_command", "heredoc_redirect", "ERROR"}
    | {"do_group", "elif_clause", "else_clause", "case_item", "variable_assignments"}
)
_GROUPS = frozenset(
    {"subshell", "compound_statement", "if_statement", "case_statement"}
    | {"for_statement", "c_style_for_statement", "while_statement"}
)


def parse(line: str) -> list[Command]:
    if not _has_syntax(line):
        return [Command(line.split())]
    commands: list[Command] = []
    _walk(_parser().parse(line.encode(errors="replace")).root_node, commands)
    return commands


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _walk(parent: "Node", commands: list[Command]) -> None:
    """Flatten, since the grammar hangs the `> f` and `| c` of `a && b > f | c` on the whole list."""
    pipe = -1
    for node in parent.children:
        kind = node.type
        if kind == "command":
            commands.append(_command(node))
        elif kind in _SEQUENCES:
            _walk(node, commands)
        elif kind == "|" or kind == "|&":
            pipe = len(commands)
        elif kind == "file_redirect":
            if commands:
                _redirect(node, commands[-1])
        elif kind == "variable_assignment":
            commands.append(Command([_word(node)]))
        elif kind in _GROUPS:
            body: list[Command] = []
            _walk(node, body)
            commands.append(Command([], body=body, subshell=kind == "subshell"))
        if 0 <= pipe < len(commands):
            commands[pipe].piped = True
            pipe = -1


def _command(node: "Node") -> Command:
    text = _text(node)
    if not _has_syntax(text):
        return Command(text.split())
    command = Command([])
    for child in node.children:
        kind = child.type
        if kind == "file_redirect":
            _redirect(child, command)
        elif kind != "herestring_redirect":
            command.words.append(_word(child))
    return command


def _redirect(node: "Node", command: Command) -> None:
    text = _text(node)
    if text == "2>&1" or text == "2>/dev/null":
        return
    destinations = [_word(child) for child in node.children_by_field_name("destination")]
    if not destinations:
        return
    # The grammar takes the words that follow a redirection for further destinations.
    command.words += destinations[1:]
    operator = text.lstrip("0123456789")
    if operator.startswith("<"):
        command.source = destinations[0]
    elif not (operator.startswith(">&") and destinations[0].isdigit()):
        command.redirect(destinations[0], stdout=operator == text or text.startswith("1>"))


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _word(node: "Node") -> str:
    text = _text(node)
    if "\\" not in text:
        if "'" not in text:
            return text.replace('"', "")
        if '"' not in text:
            return text.replace("'", "")
    return _QUOTING.sub(_unquote, text)


def _unquote(match: re.Match[str]) -> str:
    single, double, escaped = match.groups()
    if double is not None:
        return "".join(_ESCAPE.split(double))
    return single if single is not None else "" if escaped == "\n" else escaped
