"""opencode's databases of both lines: what is counted, what is followed, and what is refused."""

import json
import sqlite3
from contextlib import closing

import pytest

from ctxtop.clients import registry
from ctxtop.clients.body import read_body
from ctxtop.clients.opencode.database import open_database
from ctxtop.clients.walk import Walk
from ctxtop.core.context import Context
from ctxtop.core.messages import UserError
from ctxtop.ledger.session import SessionLedger, read_session
from ctxtop.ledger.totals import requests_of
from tests.builder import START
from tests.opencode_database import Database
from tests.rollout import Rollout

OPENCODE = registry.CLIENTS["opencode"]


@pytest.fixture(params=[1, 2])
def database(request, tmp_path):
    return Database(tmp_path / ".local/share", request.param)


def worked(database, **about):
    session = database.session(**about)
    session.user("Fix the retry test")
    session.call("read", {"path": "client.py"}, tokens=4_000)
    session.say()
    return session


def ids(*roots):
    return {file.id for file in Walk(roots).found}


def test_requests_are_priced_by_the_table_and_results_have_their_size(database):
    made = worked(database)
    session = made.read()
    assert (session.client, session.id, session.project) == ("opencode", made.id, "/home/dev/app")
    assert [turn.prompt_tokens for turn in session.main.turns] == made.sizes
    totals = session.totals
    written, read = totals.cache_write_tokens, totals.cache_read_tokens
    assert totals.cost_usd == pytest.approx((20 * 2 + 60 * 10 + written * 2.5 + read * 0.2) / 1e6)
    (result,) = (block for block in session.main.blocks if block.kind == "result")
    assert (result.tokens, result.call.paths) == (4_000, ("/home/dev/app/client.py",))
    assert (
        read_body(session.main, next(b for b in session.main.blocks if b.kind == "prompt"))
        == "Fix the retry test"
    )
    assert [charge.request for charge in OPENCODE.usage(made.path, Context().prices).charges] == requests_of(
        session
    )


@pytest.mark.parametrize(("recorded", "expected"), [(0.25, 0.5), (0, None)])
def test_a_model_with_no_list_price_costs_what_opencode_recorded(database, recorded, expected):
    made = database.session(model="acme/rocket")
    made.cost = recorded
    made.user()
    made.say()
    made.say()
    assert made.read().totals.cost_usd == pytest.approx(expected)


@pytest.mark.parametrize(
    ("version", "total", "expected"),
    [("1.2.5", 1_100, 100), ("1.2.5", None, 100), ("1.4.3", 1_140, 140), ("1.4.3", None, 140)],
)
def test_reasoning_counts_once_whichever_way_the_client_stored_it(version, total, expected, tmp_path):
    made = Database(tmp_path).session(version=version)
    reply = made.say()
    step = {"type": "step-finish", "tokens": {"total": total, "input": 1_000, "output": 100, "reasoning": 40}}
    made.database.run("UPDATE part SET data = ? WHERE id = ?", json.dumps(step), f"prt_{reply}_2")
    assert made.read().totals.output_tokens == expected


def test_a_fork_holds_its_copies_and_pays_only_for_its_own(database):
    fork = worked(database)
    fork.touch(time_created=fork.now + 1)
    fork.user("Another way")
    fork.say()
    session = fork.read()
    assert session.totals.requests == 1
    assert [block.label for block in session.main.blocks if block.kind == "prompt"] == [
        "Fix the retry test",
        "Another way",
    ]


def test_a_session_in_both_lines_counts_each_request_once(tmp_path):
    old = worked(Database(tmp_path, 1))
    new = worked(Database(tmp_path, 2))
    run = new.database.run
    copies, originals = (
        [id for (id,) in run(f"SELECT id FROM {table} ORDER BY rowid")]
        for table in ("session_message", "message")
    )
    for copy, original in zip(copies, originals, strict=True):
        run("UPDATE session_message SET id = ?, session_id = ? WHERE id = ?", original, old.id, copy)
    run("UPDATE session_v2 SET id = ?", old.id)
    new.id = old.id
    new.user()
    new.say()
    assert ids(tmp_path) == {old.id} and old.read().totals.requests == 3


def test_subagents_are_threads_of_their_session_unless_it_is_gone(database):
    parent = worked(database)
    child = worked(database, parent_id=parent.id)
    worked(database, parent_id=child.id)
    orphan = worked(database, parent_id="ses_gone")
    database.session()  # one that has no message yet
    assert ids(database.path) == {parent.id, orphan.id}
    assert [thread.parent_id for thread in parent.read().threads] == [None, "main", child.id]
    assert [registry.is_session(one.path) for one in (parent, child, orphan)] == [True, False, True]


def test_a_followed_session_shows_a_running_call_and_then_its_usage(database):
    made = worked(database)
    ledger = SessionLedger(made.path, Context())
    while ledger.advance(100):
        pass
    made.user()
    made.call("bash", {"command": "pytest"}, tokens=900, running=True)
    assert ledger.advance() and not ledger.advance()
    waiting = ledger.snapshot()
    assert [block.label for block in waiting.main.open_calls] == ["pytest"]
    assert waiting.totals.incomplete_requests == 1
    made.finish()
    made.say()
    assert ledger.advance()
    assert (ledger.snapshot().main.turns, ledger.snapshot().totals) == (
        made.read().main.turns,
        made.read().totals,
    )


def test_a_revert_leaves_the_context_at_once_and_stays_in_the_cost(database):
    made = worked(database)
    undone = made.user("Undone")
    made.call("read", {"path": "big.py"}, tokens=9_000)
    made.say()
    ledger = SessionLedger(made.path, Context())
    ledger.advance()
    cost = ledger.snapshot().totals.cost_usd
    made.touch(revert=json.dumps({"messageID": undone}))
    assert ledger.advance()
    assert [turn.size for turn in ledger.snapshot().main.turns] == made.sizes[:2]
    assert ledger.snapshot().totals.cost_usd == pytest.approx(cost)


def test_a_followed_session_sees_an_old_output_pruned(tmp_path):
    made = worked(Database(tmp_path))
    ledger = SessionLedger(made.path, Context())
    ledger.advance()
    prune = "UPDATE part SET time_updated = ?1, data = json_set(data, '$.state.time.compacted', ?1)"
    made.database.run(f"{prune} WHERE data LIKE '%callID%'", made.now + 500)
    made.size -= 4_000
    made.user()
    made.say()
    ledger.advance()
    for session in (ledger.snapshot(), made.read()):
        assert ("clearing", 3, 4_000) in [
            (event.kind, event.turn, event.tokens) for event in session.main.events
        ]


def test_only_the_sessions_that_changed_are_named(database):
    parent, other = worked(database), worked(database)
    child = worked(database, parent_id=parent.id)
    watched = registry.watched(str(database.path))
    assert (watched.folders, watched.files) == ((), (str(database.path), f"{database.path}-wal"))
    before = {file.id: file.signature for file in Walk([database.path]).found}
    child.say()
    log = database.path.with_name("opencode.db-wal")
    assert registry.changed_sessions([log]) == {parent.path} and not registry.changed_sessions([log])
    after = {file.id: file.signature for file in Walk([database.path]).found}
    assert (after[other.id] == before[other.id], after[parent.id] == before[parent.id]) == (True, False)


def test_the_database_is_found_wherever_opencode_puts_it(tmp_path):
    usual = worked(Database(tmp_path / ".local/share"))
    beta = worked(Database(tmp_path / "beta"))
    beta.database.path.rename(usual.database.path.with_name("opencode-beta.db"))
    own = worked(Database(tmp_path / "own"))
    own.database.path.rename(tmp_path / "my sessions #1.sqlite")
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    assert ids(*OPENCODE.folders(home)) == {usual.id, beta.id}
    assert ids(*OPENCODE.folders(home | {"OPENCODE_DB": str(tmp_path / "my sessions #1.sqlite")})) == {own.id}
    assert not ids(*OPENCODE.folders(home | {"XDG_DATA_HOME": str(tmp_path / "nothing")}))


@pytest.mark.parametrize(
    "query", ["SELECT * FROM credential", "DELETE FROM event_sequence", "ATTACH ':memory:' AS x"]
)
def test_credentials_cannot_be_read_and_nothing_can_be_written(database, query):
    worked(database)
    with pytest.raises(OSError, match=r"prohibited|not authorized"), open_database(database.path) as opened:
        opened.rows(query)


def damage(database):
    database.path.write_bytes(b"SQLite format 3\0" + b"\xff" * 5_000)


def renew(database):
    database.run("CREATE TABLE session_v3 (id)")


def rename_a_column(database):
    database.run(f"ALTER TABLE {'session' if database.line == 1 else 'session_v2'} RENAME directory TO place")


@pytest.mark.parametrize(
    ("spoil", "reason"), [(damage, "damaged"), (renew, "newer opencode"), (rename_a_column, "newer opencode")]
)
def test_a_database_that_cannot_be_read_is_named_and_hides_no_other_client(database, spoil, reason, tmp_path):
    worked(database)
    rollout = Rollout()
    rollout.write(tmp_path / "codex")
    spoil(database)
    walk = Walk([tmp_path])
    assert rollout.id in {file.id for file in walk.found} and reason in walk.unreadable[str(database.path)]


def test_a_locked_database_is_named_and_its_sessions_are_not_taken_for_deleted(database):
    made = worked(database)
    with closing(sqlite3.connect(database.path, isolation_level=None)) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert "locked" in Walk([database.path]).unreadable[str(database.path)]
        with pytest.raises(OSError, match="locked"):
            registry.stat(made.path)
    assert registry.stat(made.path).modified == made.now / 1000
    with pytest.raises(FileNotFoundError):
        registry.stat(database.path / "ses_gone")


def test_the_database_itself_is_no_session(database):
    with pytest.raises(UserError, match="holds many sessions"):
        read_session(database.path, Context())


@pytest.mark.parametrize("data", ["{cut", "[]", None, b"\xff", 7])
def test_a_damaged_row_is_counted_and_the_rest_is_read(database, data):
    made = worked(database)
    table = "message" if database.line == 1 else "session_message"
    database.run(f"UPDATE {table} SET data = ? WHERE id = ?", data, made.say())
    made.user("Half a surrogate pair: \ud83d")
    session = made.read()
    assert (len(session.main.turns), session.diagnostics.skipped_lines) == (2, 1)
    assert session.main.pending[-1].label.startswith("Half a")


def test_the_window_comes_from_the_settings_then_the_catalogue(database, tmp_path):
    project = tmp_path / "app"
    (project / ".git").mkdir(parents=True)
    made = worked(database, model="acme/rocket", cwd=str(project), start=START)
    context = Context(environ={"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)})
    assert made.read(context).main.window.source == "guess"
    catalogue = json.dumps(
        {"acme": {"models": {"rocket": {"limit": {"context": 200_000, "output": 10_000}}}}}
    )
    if database.line == 1:
        (tmp_path / ".cache/opencode").mkdir(parents=True)
        (tmp_path / ".cache/opencode/models.json").write_text(catalogue)
    else:
        database.put("kv", key="models-dev:v2:catalog", value={"body": catalogue}, time_updated=1)
    window = made.read(context).main.window
    assert (window.tokens, window.compact_at) == (200_000, 190_000 if database.line == 1 else 170_000)
    session = made.read(context)
    line = OPENCODE.advice.by_hand("compact-earlier", 100_000, session.baseline.settings).line
    (project / "opencode.jsonc").write_text(
        f'\ufeff{{ // mine\n{line} /* "x" */ "url": "http://a",\n}}', "utf-8"
    )
    session = made.read(context)
    assert 100_000 <= session.main.window.compact_at == session.baseline.pulled["compact-earlier"] < 101_000
    (project / "opencode.jsonc").write_text("{broken")
    assert "is not JSON" in made.read(context).diagnostics.notices[0]
