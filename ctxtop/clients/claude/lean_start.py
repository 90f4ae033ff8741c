"""Which parts of Claude Code's start-up a user does without, going by that user's own sessions."""

from collections.abc import Collection, Mapping

from ctxtop.clients.advice import Item

_NEEDED_BY = {
    "Workflow": (Item("skill", "workflow-authoring"), Item("skill", "deep-research")),
    "ScheduleWakeup": (Item("skill", "loop"),),
    "ReportFindings": (Item("skill", "code-review"), Item("skill", "review")),
    "ListAgents": (Item("tool", "SendMessage"),),
}
"""Each built-in tool that ordinary work does without, with the skills and tools that lead to calling it."""
OPTIONAL_TOOLS = frozenset(_NEEDED_BY)
MAIN_THREAD_TOOLS = ("Workflow", "ScheduleWakeup")
"""No subagent is given these."""
BUILT_IN_SKILLS = frozenset({
    "claude-api", "code-review", "dataviz", "fewer-permission-prompts", "keybindings-help", "loop",
    "plugin-authoring", "run", "simplify", "update-config", "workflow-authoring",
})  # fmt: skip
"""The client's own skills that a lean start may list by name alone, however few sessions it has seen."""
_MIN_SESSIONS_FOR_OWN_SKILL = 10
"""A skill of the user's own may just be new if fewer sessions have listed it."""
NAME_ONLY = 6
"""The tokens of a skill's line without its description."""


def lean_start(listed: Mapping[Item, int], used: Collection[Item]) -> dict[Item, int]:
    """Return the tools to take out and the skills to list by name alone, with the tokens of each that stay.

    `listed` counts the sessions that loaded each item.
    """
    tools = [name for name, needing in _NEEDED_BY.items() if not {Item("tool", name), *needing} & {*used}]
    skills = [
        item
        for item, sessions in listed.items()
        if item.kind == "skill" and item not in used
        if item.name in BUILT_IN_SKILLS or sessions >= _MIN_SESSIONS_FOR_OWN_SKILL
    ]
    return {**{Item("tool", name): 0 for name in tools}, **dict.fromkeys(sorted(skills), NAME_ONLY)}
