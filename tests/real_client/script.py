"""The words in which a scenario is written: what the user does, and what the model answers."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Prompt:
    """One run of the headless client. Every run after the first resumes the same session."""

    text: str
    args: tuple = ()


@dataclass(frozen=True)
class Typed:
    """The interactive client in tmux: type `text`, then keep the screen once it matches `until`."""

    text: str
    until: str


@dataclass(frozen=True)
class Ctxtop:
    args: tuple


@dataclass(frozen=True)
class Scenario:
    steps: list
    replies: list
    """For the main thread. A reply is a list of content blocks."""
    subagents: dict = field(default_factory=dict)
    """Replies, by the prompt that the subagent is given."""
    settings: dict = field(default_factory=dict)
    pause: float = 0
    """Seconds before each reply."""


def setup(*args):
    return Ctxtop(("setup", *args, "--write"))


def say(text):
    return {"type": "text", "text": text}


def think(text):
    return {"type": "thinking", "thinking": text}


def call(tool, **arguments):
    return {"type": "tool_use", "name": tool, "input": arguments}


def bash(command):
    return call("Bash", command=command, description="Look at the project")


def read(path, **arguments):
    return call("Read", file_path=path, **arguments)


def one_by_one(*blocks):
    return [[block] for block in blocks]
