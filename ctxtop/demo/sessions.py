"""The demo's sessions. Between them they show the common findings."""

from typing import Literal

from msgspec import Struct

from ctxtop.demo import texts
from ctxtop.demo.recorder import Recorder, ScriptedCall
from ctxtop.demo.work import Project, Work

_OPUS, _SONNET, _HAIKU = "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
# A reply every few seconds, so that there is something to watch.
_BRISK = (1.2, 3.2)


def _files(pattern: str, names: str) -> list[str]:
    return [pattern.format(name) for name in names.split()]


_PARCEL = Project(
    "parcel-api",
    _files("src/{}.py", "retry webhook carrier label tracking quote queue address manifest pickup customs"),
    "pytest -q -k {}",
    {"Layout": 30, "Style": 45, "Carrier quirks": 210, "Releasing": 50, "Testing": 25},
)
_TIDEPOOL = Project(
    "tidepool-web",
    _files("src/{}.tsx", "Cart Checkout Coupon Gallery Search Receipt Banner Profile"),
    "npx vitest run -t {}",
    {"Components": 25, "Testing": 15},
    skills=("release-notes", "brand-voice", "audit-a11y", "translate", "make-slides"),
    hook="eslint",
)
_GRIDLIGHT = Project(
    "gridlight",
    _files("src/{}.py", "meter tariff reading outage invoice forecast feeder"),
    "pytest -x -k {}",
    {"Data": 20, "Testing": 10},
)


class Story(Struct, frozen=True):
    """One generated session."""

    recorder: Recorder
    present: float
    """The session's time at which the demo opens."""
    afterwards: Literal["idle", "ended"] = "ended"


def stories() -> list[Story]:
    """Return the demo's sessions. The first one is the session that the inspector shows."""
    return [
        _flaky_retry(),
        _checkout_layout(),
        _meter_import(),
        _drop_column(),
        _move_queue(),
        *_earlier_days(),
    ]


def _flaky_retry() -> Story:
    prompt = "The webhook retry test fails one run in ten. Find out why, then add backoff with jitter."
    work = Work.begin(_PARCEL, "Fix the flaky webhook retry", "fix/retry-backoff", prompt, _OPUS)
    rng, recorder = work.rng, work.recorder
    tests = _files("tests/test_{}.py", "api carrier label queue retry webhook")
    client = work.read("src/client.py", 260)

    work.routine(6)
    for tool in ("get_issue", "list_comments", "search_issues"):
        recorder.load_tool(f"mcp__tracker__{tool}")
    for tool in ("get_issue", "list_comments", "search_issues"):
        work.do(ScriptedCall(f"mcp__tracker__{tool}", {"issue": 412}, texts.advice(rng, 45, "\n")))
    work.routine(20)
    work.do(work.read("uv.lock", texts.lock_file(rng, 250)))
    work.routine(38)
    work.delegate("Explore", {"Find every caller of send_webhook": 26}, _HAIKU)
    work.routine(32)
    work.do(work.bash("docker compose logs worker", texts.log(rng, "worker", 480)))
    work.routine(50)
    work.do(client, work.read("src/scheduler.py", 480), work.read("src/transport.py", 440))
    while not recorder.compactions:
        work.routine(1)

    work.routine(8)
    work.do(client)
    work.routine(12)
    work.do(work.read("src/carrier_rates.py", 1_250))
    work.fill_to(110_000)
    work.reply("The jitter was unseeded. Shall I cap the delay too?", "Yes, at 30 seconds.", 74 * _MINUTE)
    work.fill_to(165_000)
    work.delegate("general-purpose", {"Check the carriers' rate limits": 38}, _SONNET, report=60)
    work.fill_to(215_000)
    work.do(work.bash("grep -rn retry .", texts.matches(rng, _PARCEL.files + tests, "retry", 430)))
    work.routine(14)
    fixed = "The delay now doubles with each try, up to 30 seconds."
    work.reply(fixed, "The retry test still fails. Run the whole suite.", 6 * _MINUTE)
    failing = work.bash("pytest -q -k retry", "Exit code 1\nAssertionError\n1 failed", failed=True)
    recorder.turn(failing, text="First I will reproduce the failure.")
    recorder.turn(client)
    seeding = work.edit(
        "src/retry.py", "jitter = random.random()", "rng = Random(seed)\njitter = rng.random()"
    )
    recorder.turn(seeding, text="The jitter still has no seed in the client's own retries.")
    recorder.turn(work.bash("pytest -vv", texts.test_run(rng, tests, 380), seconds=41))
    recorder.turn(work.read("src/webhook.py", 60, 1_700), text="All 380 pass. Now the other caller.")

    present, recorder.pace = recorder.now, _BRISK
    work.routine(3)
    work.do(client)
    work.routine(4)
    work.do(work.bash("pytest -vv", texts.test_run(rng, tests, 384)))
    work.routine(6)
    work.delegate("Explore", {"List the tests that sleep": 12}, _HAIKU)
    work.fill_to(345_000)
    work.reply("The retry test passed 200 runs in a row. Backoff is capped at 30 seconds, with jitter.")
    return Story(recorder, present, "idle")


def _checkout_layout() -> Story:
    prompt = "The checkout page overflows on a phone. Fix the layout and check it in the browser."
    work = Work.begin(_TIDEPOOL, "Make checkout fit a phone", "checkout-mobile", prompt, _SONNET)
    image = {"type": "base64", "media_type": "image/png", "data": texts.screenshot(1456, 840)}
    screenshot = ScriptedCall(
        "mcp__browser__screenshot", {"page": "checkout"}, [{"type": "image", "source": image}], 1560
    )

    work.recorder.load_tool(screenshot.tool)
    work.do(work.read("src/Summary.tsx", 200))
    work.routine(8)
    lines = texts.source("src/Summary.tsx")[:200]
    work.do(work.write("src/Summary.tsx", [*lines[:90], "// Stacks below 480 pixels.", *lines[90:]]))
    for _ in range(5):
        work.routine(11)
        work.do(screenshot)
    question = {"question": "Keep the coupon field above the total?", "header": "Layout", "options": []}
    asking = ScriptedCall("AskUserQuestion", {"questions": [question]}, "The user answered: Yes.")
    [call] = work.recorder.ask(asking)
    present, work.recorder.pace = work.recorder.now + _MINUTE, (3.0, 8.0)
    work.recorder.wait(_MINUTE + 40, "asking")
    work.recorder.answer(asking, call)
    work.routine(14)
    work.recorder.compact("manual")
    work.routine(24)
    work.reply("Checkout now fits from 320 pixels up.")
    return Story(work.recorder, present, "idle")


def _meter_import() -> Story:
    prompt = "Last night's meter import dropped rows. Look through the logs and tell me which feeder."
    work = Work.begin(_GRIDLIGHT, "Trace the dropped meter readings", "main", prompt, _OPUS)
    work.routine(12)
    logs = {f"feeder-{n}": texts.log(work.rng, f"feeder-{n}", 470) for n in range(1, 10)}
    work.do(*(work.bash(f"kubectl logs {pod} --since=12h", log) for pod, log in logs.items()))
    work.routine(17)
    work.reply("Feeder 7 sends local time, so its rows from the repeated hour were dropped as duplicates.")
    return Story(work.recorder, work.recorder.now + 12 * _MINUTE, "idle")


def _drop_column() -> Story:
    """Return a session that waits for a permission as the demo opens, and again later."""
    work = Work.begin(_GRIDLIGHT, "Drop the old tariff column", "drop-tariff", "Drop tariff_v1.", _OPUS)
    recorder, present = work.recorder, 0.0
    work.fill_to(64_000)
    for command in ("alembic upgrade head", "git push origin drop-tariff"):
        use = work.bash(command, "Done.")
        [call] = recorder.ask(use)
        present = present or recorder.now + 2 * _MINUTE
        recorder.wait(max(present - recorder.now, 0) + 25, "waiting")
        recorder.answer(use, call)
        recorder.pace = _BRISK
        work.routine(8)
    work.reply("The column is gone, and the branch is pushed.")
    return Story(recorder, present, "idle")


def _move_queue() -> Story:
    """Return a session with three subagents at work as the demo opens."""
    work = Work.begin(_PARCEL, "Move the queue to the new broker", "broker", "Move the queue.", _SONNET)
    work.routine(16)
    present = work.recorder.now + _MINUTE
    tasks = {"Find the producers": 14, "Find the consumers": 22, "List the retry policies": 30}
    work.delegate("Explore", tasks, _HAIKU)
    work.routine(6)
    work.reply("Eleven call sites need to change. The plan is in PLAN.md.")
    return Story(work.recorder, present, "idle")


def _earlier_days() -> list[Story]:
    """Return some finished sessions, so that the fleet has a history to show."""
    earlier = []
    for project, title, days_ago, turns in (
        (_PARCEL, "Add customs forms to labels", 1.1, 70),
        (_TIDEPOOL, "Speed up the gallery", 2.2, 36),
        (_GRIDLIGHT, "Backfill tariffs for March", 4.0, 50),
        (_TIDEPOOL, "Move coupons to the new API", 5.1, 64),
        (_PARCEL, "Split the carrier adapters", 7.1, 90),
        (_GRIDLIGHT, "Forecast the evening peak", 8.0, 44),
        (_PARCEL, "Upgrade the queue library", 10.9, 30),
    ):
        branch = "-".join(title.lower().split()[:2])
        work = Work.begin(project, title, branch, f"{title}.", _SONNET if turns < 40 else _OPUS)
        work.routine(3)
        if project is _PARCEL:
            work.do(work.read("src/carrier_rates.py", 720))
            work.do(work.bash("pytest -vv", texts.test_run(work.rng, ["tests/test_api.py"], 300)))
        work.routine(turns // 2)
        work.reply("That part is done.", "Go on.", 2 * _HOUR if turns > 60 else _MINUTE)
        work.routine(turns // 2)
        work.reply("Done, and the tests pass.")
        earlier.append(Story(work.recorder, work.recorder.now + days_ago * _DAY))
    return earlier
