"""The everyday steps of a coding session, from which the stories are told."""

from random import Random

from msgspec import Struct, field

from ctxtop.demo import texts
from ctxtop.demo.recorder import Json, Recorder, ScriptedCall

_FILE_LINES = 1_800
# How often it looks, changes, tests, searches and talks: while exploring, building and checking.
_PHASES = ((16, 1, 0, 4, 1), (6, 9, 3, 1, 1), (1, 4, 8, 2, 2))
_PHASE_STEPS = 24
_REVIEW_SECONDS = 400
"""How long the user takes between two prompts, except while the demo is being watched."""
_SLOWEST_WATCHED_REPLY = 10
_REMARKS = {
    "Read": ("I will check how this is used.", "The cause may be further down."),
    "Edit": ("This needs the same change.", "That case was not handled."),
    "Bash": ("Now I will check that.", "Let me see where this stands."),
}
_FOLLOW_UPS = (
    "Good. Now do the same in {}.",
    "Is {} affected too?",
    "Add a test for that, then tidy {}.",
    "That breaks the callers in {}. Keep the old name working.",
)


class Project(Struct, frozen=True):
    name: str
    files: list[str]
    test_command: str
    """The command, with `{}` for the name of what to test."""
    instructions: dict[str, int]
    """The sections of its CLAUDE.md, each with its number of lines."""
    skills: tuple[str, ...] = ()
    hook: str = ""
    """A linter that a hook runs after every edit."""


class Work(Struct):
    project: Project
    recorder: Recorder
    _read_up_to: dict[tuple[int, str], int] = field(default_factory=dict)
    _file: str = ""
    _steps: int = 0

    @classmethod
    def begin(cls, project: Project, title: str, branch: str, prompt: str, model: str) -> "Work":
        work = cls(project, Recorder(Random(title), f"/home/dev/{project.name}", branch, model))
        work.recorder.start(prompt, work._opening())
        work.recorder.note({"type": "ai-title", "aiTitle": title, "sessionId": work.recorder.session_id})
        return work

    @property
    def rng(self) -> Random:
        return self.recorder.rng

    def routine(self, turns: int) -> None:
        """Record small, sensible steps, a few on one file and then a few on another."""
        steps = (self._look, self._change, self._test, self._search, self._talk)
        for _ in range(turns):
            if not self._file or self.rng.random() < 0.4:
                self._file = self.rng.choice(self.project.files)
            weights = _PHASES[self._steps // _PHASE_STEPS % len(_PHASES)]
            self._steps += 1
            self.rng.choices(steps, weights)[0](self._file)

    def fill_to(self, tokens: int) -> None:
        while self.recorder.size < tokens:
            self.routine(1)

    def do(self, *uses: ScriptedCall) -> None:
        thinking = self.rng.choice((0, 0, 0, 0, 120, 260, 480, 900))
        remarks = _REMARKS.get(uses[0].tool)
        text = self.rng.choice(remarks) if remarks and self.rng.random() < 0.2 else ""
        self.recorder.turn(*uses, text=text, thinking=thinking)

    def reply(self, text: str, then: str = "", after: float = 0) -> None:
        """End the turn; the user may answer `after` some seconds."""
        self.recorder.turn(text=text)
        if then:
            self.recorder.wait(after or self.recorder.pace[1] * 2)
            self.recorder.say(then)

    def read(self, file: str, lines: list[str] | int, offset: int = 0) -> ScriptedCall:
        """Return a read of the whole file or, with an offset, of that many lines."""
        if isinstance(lines, int):
            lines = texts.source(file)[max(0, offset - 1) :][:lines]
        asked = {"file_path": self._path(file), **({"offset": offset, "limit": len(lines)} if offset else {})}
        return ScriptedCall(
            "Read", asked, "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, offset or 1))
        )

    def write(self, file: str, lines: list[str]) -> ScriptedCall:
        asked = {"file_path": self._path(file), "content": "\n".join(lines)}
        return ScriptedCall("Write", asked, f"Wrote {self._path(file)}.")

    def edit(self, file: str, old: str, new: str) -> ScriptedCall:
        asked = {"file_path": self._path(file), "old_string": old, "new_string": new}
        return ScriptedCall("Edit", asked, f"Changed {self._path(file)}.")

    def bash(self, command: str, output: str, *, failed: bool = False, seconds: float = 0) -> ScriptedCall:
        return ScriptedCall("Bash", {"command": command}, output, failed=failed, seconds=seconds)

    def delegate(self, agent_type: str, tasks: dict[str, int], model: str, report: int = 24) -> None:
        """Run subagents side by side. `tasks` gives each one's turns, and `report` counts sentences."""
        main = self.recorder
        asked = [
            {"subagent_type": agent_type, "description": task, "prompt": f"{task}. Report briefly."}
            for task in tasks
        ]
        calls = main.ask(*(ScriptedCall("Agent", order, "") for order in asked))
        ended = [self._run(*job, model, report) for job in zip(asked, calls, tasks.values(), strict=True)]
        for at, use, call in sorted(ended, key=lambda end: end[0]):
            main.now = at
            main.answer(use, call)

    def _run(
        self, asked: Json, call: tuple[str, str], turns: int, model: str, report: int
    ) -> tuple[float, ScriptedCall, tuple[str, str]]:
        main, agent_type, task = self.recorder, asked["subagent_type"], asked["description"]
        agent = Work(self.project, Recorder(main.rng, main.cwd, main.branch, model, main))
        agent.recorder.pace = (main.pace[0] / 2, main.pace[1] / 2)
        meta = {"agentType": agent_type, "description": task, "toolUseId": call[0], "spawnDepth": 1}
        meta_file = agent.recorder.file.removesuffix(".jsonl") + ".meta.json"
        agent.recorder.note(meta, meta_file)
        agent.recorder.start(asked["prompt"], [])
        for step in self.rng.choices((agent._look, agent._search), (3, 1), k=turns - 1):
            step(self.rng.choice(self.project.files))
        text = texts.advice(self.rng, report, "\n")
        agent.reply(text)
        agent.recorder.note({**meta, "finished": True}, meta_file)
        details = {"status": "completed", "agentId": agent.recorder.agent_id}
        return agent.recorder.now, ScriptedCall("Agent", asked, text, details=details), call

    def _look(self, file: str) -> None:
        """Read the next part of the file. After a compaction, the main files are read from the top again."""
        era = self.recorder.compactions if file in self.project.files[:3] else 0
        key, lines = (era, file), self.rng.randrange(40, 95)
        offset = self._read_up_to.get(key, 0) % (_FILE_LINES - 95) + 1
        self._read_up_to[key] = offset + lines
        self.do(self.read(file, lines, offset))

    def _change(self, file: str) -> None:
        start, size = self.rng.randrange(60), self.rng.randrange(4, 24)
        lines = texts.source(file)[start:]
        old, new = "\n".join(lines[:size]), "\n".join(lines[size : size * 2 + 4])
        self.do(self.edit(file, old, new))
        if self.project.hook:
            text = texts.matches(self.rng, self.project.files, "unusedValue", 14)
            hook = {"type": "hook_additional_context", "hookName": "PostToolUse:Edit", "content": [text]}
            self.recorder.attach(hook, f"{self.project.hook} warns:\n{text}")

    def _test(self, file: str) -> None:
        command = self.project.test_command.format(self._name_in(file))
        if self.rng.random() < 0.25:
            trace = "\n".join(texts.source(file)[: self.rng.randrange(20, 60)])
            self.do(self.bash(command, f"Exit code 1\n{trace}\nAssertionError\n1 failed", failed=True))
        else:
            tests = self.rng.randrange(6, 60)
            self.do(self.bash(command, f"{'.' * tests}\n{tests} passed in {tests / 31:.2f}s"))

    def _search(self, file: str) -> None:
        word = self._name_in(file)
        found = texts.matches(self.rng, self.project.files, word, self.rng.randrange(3, 30))
        self.do(self.bash(f"rg -n {word} src", found))

    def _talk(self, file: str) -> None:
        notes = texts.advice(self.rng, 14, "\n- ")
        reply = f"That is done, and the tests pass.\n\n**Notes for review**\n\n- {notes}"
        is_watched = self.recorder.pace[1] < _SLOWEST_WATCHED_REPLY
        self.reply(reply, self.rng.choice(_FOLLOW_UPS).format(file), 0 if is_watched else _REVIEW_SECONDS)

    def _opening(self) -> list[tuple[Json, str]]:
        path, text = self._path("CLAUDE.md"), texts.instructions(self.rng, self.project.instructions)
        files = [{"path": path, "type": "Project", "content": text}]
        opening = [({"type": "instructions", "files": files}, f"Contents of {path}:\n\n{text}")]
        if names := self.project.skills:
            listing = "\n".join(f"- {name}: {texts.advice(self.rng, 14)}" for name in names)
            skills: Json = {"type": "skill_listing", "content": listing, "names": names, "isInitial": True}
            opening.append((skills, listing))
        return opening

    def _path(self, file: str) -> str:
        return f"{self.recorder.cwd}/{file}"

    def _name_in(self, file: str) -> str:
        return f"{texts.noun_of(file)}_{self.rng.choice(texts.PARTS)}"
