import importlib
import json
import sys
import threading
import time

import pytest
from msgspec.structs import replace

from ctxtop import demo
from ctxtop.clients.claude.processes import running
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.demo.player import SPEEDS, Cue, Player, Script, perform_all, play
from ctxtop.demo.replay import replay_script
from ctxtop.ledger.session import read_session
from tests.builder import Transcript
from tests.rollout import Rollout


def script_of(*times, speed=SPEEDS[-1]):
    cues = [Cue(at, "a.jsonl", b"%d\n" % n) for n, at in enumerate(times)]
    return Script("a.jsonl", cues[:1], cues[1:], 2 * len(cues[1:]), speed)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def original(tmp_path):
    main = Transcript()
    main.user()
    main.idle(2)
    agent = main.subagent("a1")
    agent.user()
    agent.idle(3)
    main.wait(7200)
    main.idle(2)
    agent.write(tmp_path / "from").with_suffix(".meta.json").write_text(
        '{"agentType":"Plan","finished":true}'
    )
    return main.write(tmp_path / "from")


def test_the_clock_follows_the_speed_and_stands_still_in_a_pause(tmp_path):
    now = [0.0]
    player = Player(script_of(1000, 1020, speed=2), tmp_path, lambda: now[0])
    readings = []
    for control in (player.slower, player.slower, player.faster, player.toggle_pause, player.toggle_pause):
        control()
        now[0] += 1
        readings.append(player.clock())
    assert readings == [1001, 1002, 1004, 1004, 1006]


def test_nothing_is_written_in_a_pause(tmp_path):
    player = Player(script_of(1000, 1000, 1001), tmp_path)
    player.toggle_pause()
    thread = threading.Thread(target=player.run)
    thread.start()
    thread.join(0.05)
    assert (player.path.read_bytes(), player.progress) == (b"0\n", 0)
    player.toggle_pause()
    thread.join(10)
    assert (player.path.read_bytes(), player.progress) == (b"0\n1\n2\n", 1)


def test_long_silences_are_skipped_and_odd_times_hold_nothing_up():
    with play(script_of(1000, 2e9, 1001, 1002)) as player:
        until(lambda: player.finished)
        assert player.path.read_bytes() == b"0\n1\n2\n3\n"


def test_it_stops_in_the_middle_of_a_wait():
    with play(script_of(1000, 1030, speed=1)) as player:
        pass
    assert (player.finished, player.progress, player.root.exists()) == (False, 0, False)


def test_a_failed_write_ends_the_play_with_a_notice():
    with play(replace(script_of(1000), rest=[Cue(1000, "a.jsonl/below")])) as player:
        until(lambda: player.finished)
        assert player.notice.startswith("the play stopped early: ")


def test_a_replay_opens_at_the_first_reply_and_ends_as_an_exact_copy(original, tmp_path):
    before, modified = contents(original.parent), original.stat().st_mtime_ns
    script = replay_script(original)
    player = Player(script, tmp_path / "to")
    assert len(read_session(player.path, Context()).main.turns) == 1
    assert running([player.root])["session"].state == "live"
    perform_all(script.rest, player.root)
    assert contents(player.path.parent) == before == contents(original.parent)
    assert (running([player.root]), original.stat().st_mtime_ns) == ({}, modified)


def test_a_compressed_rollout_is_replayed_as_plain_text(tmp_path):
    zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    rollout = Rollout()
    rollout.user()
    rollout.say()
    plain = rollout.write(tmp_path)
    (packed := plain.with_name(f"{plain.name}.zst")).write_bytes(zstd.compress(plain.read_bytes()))
    plain.unlink()
    player = Player(replay_script(packed), tmp_path / "to")
    assert player.path.suffix == ".jsonl" and len(read_session(player.path, Context()).main.turns) == 1


def test_a_codex_fork_is_replayed_with_its_history_its_reverts_and_its_subagents(tmp_path):
    parent = Rollout()
    parent.user()
    parent.say()
    parent.write(tmp_path)
    fork = parent.fork()
    fork.user()
    fork.say()
    fork.undo()
    fork.user()
    fork.now += 86_400
    agent = fork.spawn()
    agent.say()
    agent.write(tmp_path)
    script = replay_script(fork.write(tmp_path))
    player = Player(script, tmp_path / "to")
    assert len(read_session(player.path, Context()).main.turns) == 1
    perform_all(script.rest, player.root)
    played, whole = read_session(player.path, Context()), fork.session(tmp_path)
    assert (played.totals, played.main.turns, len(played.threads)) == (whole.totals, whole.main.turns, 2)


def test_a_subagent_plays_in_its_time_and_is_finished_only_at_its_end(original):
    cues = list(replay_script(original).rest)
    assert [cue.at for cue in cues] == sorted(cue.at for cue in cues)
    metas = [json.loads(cue.data) for cue in cues if cue.file.endswith(".meta.json")]
    assert metas == [{"agentType": "Plan"}, {"agentType": "Plan", "finished": True}]


def test_damaged_lines_are_played_as_they_are(original, tmp_path):
    with original.open("ab") as file:
        file.write(b'[1]\n\xff\n{"timestamp":7}\n{"timestamp":"9999-12-31T23:59:59Z"}\n{"torn')
    script = replay_script(original)
    player = Player(script, tmp_path / "to")
    perform_all(script.rest, player.root)
    assert player.path.read_bytes() == original.read_bytes()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*gone\.jsonl"):
        demo.play_replay(tmp_path / "gone.jsonl")
