import pytest
from msgspec.structs import replace

from ctxtop.clients.activity import Activity
from ctxtop.core.messages import UserError
from ctxtop.core.settings import Settings
from ctxtop.live import delivery
from ctxtop.live.alerts import Alarm, Alert
from ctxtop.live.board import Board
from ctxtop.live.running_session import row_of
from tests.builder import Transcript


class Listening:
    def __init__(self, startup=20_000, budget=None, **options):
        self.t = Transcript(startup=startup, **options)
        self.t.user("Fix it")
        self.t.idle(5)
        self.alarm = Alarm(Settings(budget=budget or {}))

    def __call__(self, after=0, waiting_for=None, since=None, today=None):
        session = self.t.session()
        now = session.main.turns[-1].started + after
        row = row_of(session, Activity("waiting" if waiting_for else "live", waiting_for, since), now)
        self.last = self.alarm.news(Board((row,), today=today), now)
        return [alert.kind for alert in self.last]


def test_a_flood_rings_once_from_when_it_is_written_until_it_has_been_sent():
    heard = Listening()
    assert heard() == []
    heard.t.read("dump.json", tokens=130_000)
    assert heard() == ["flood"] and heard.last[0].title == "app · Fix it"
    for _ in range(2):
        heard.t.idle(1)
        assert heard() == []


def test_a_flood_from_before_the_session_was_seen_is_no_news():
    heard = Listening()
    heard.t.read("dump.json", tokens=130_000)
    assert heard() == heard() == []


def test_a_near_compaction_rings_once_for_each_compaction():
    heard = Listening(340_000)
    assert heard() == ["compaction"]
    heard.t.idle(1)
    assert heard() == []
    heard.t.compact()
    assert heard() == []
    heard.t.idle(1)
    assert heard() == ["compaction"]


@pytest.mark.parametrize(
    ("tokens", "ttl", "after", "rings"),
    [
        (150_000, "5m", 250, True),
        (150_000, "5m", 200, False),
        (150_000, "5m", 301, False),
        (150_000, "1h", 3_400, True),
        (50_000, "5m", 250, False),
    ],
)
def test_only_a_large_cache_about_to_lapse_rings(tokens, ttl, after, rings):
    heard = Listening(tokens, ttl=ttl)
    assert (heard(after), heard(after + 1)) == (["cache"] * rings, [])


def test_each_wait_for_a_permission_rings_once():
    heard = Listening()
    waits = [heard(waiting_for="permission", since=since) for since in (1, 1, 2)]
    assert waits == [["permission"], [], ["permission"]]


@pytest.mark.parametrize(("seconds", "rings"), [(30, False), (600, True)])
def test_only_the_end_of_long_work_rings_though_a_permission_broke_it(seconds, rings):
    heard, start = Listening(), 1_000
    heard(since=start)
    heard(waiting_for="permission", since=start + seconds - 5)
    heard(since=start + seconds - 2)
    done = {"waiting_for": "prompt", "since": start + seconds}
    assert (heard(**done), heard(**done)) == (["finished"] * rings, [])


def test_a_sessions_budget_rings_once_and_the_days_once_a_day():
    heard = Listening(budget={"session": 1, "day": 10})
    assert heard(today={"session": 4, "ended": 5}) == []
    assert heard(today={"session": 6, "ended": 5}) == ["budget"] and "$11.00" in heard.last[0].message
    heard.t.idle(100)
    assert heard(today={"session": 12}) == ["budget"] and "budget of $1.00" in heard.last[0].message
    assert (heard(today={"session": 13}), heard(86_400, today={"session": 11})) == ([], ["budget"])


def test_the_desktop_gets_a_transcripts_words_as_plain_arguments(monkeypatch):
    calls = []
    monkeypatch.setattr(delivery.sys, "platform", "linux")
    monkeypatch.setattr(delivery, "_run", lambda name, command: calls.append(command))
    delivery.show_on_desktop(Alert("permission", 0, None, "-u <b>$(x)\x1b"))
    assert calls[0][-3:] == ["--", "ctxtop: ctxtop", "-u &lt;b&gt;$(x)\ufffd"]


def test_a_command_that_fails_is_named():
    with pytest.raises(UserError, match="alert_command failed with exit code 3"):
        delivery.run_command("exit 3", Alert("budget", 0, None, "Over."))


def test_a_log_with_no_times_has_an_unknown_pace_and_sets_nothing_off():
    t = Listening().t
    for record in t.rows:
        del record["timestamp"]
    row = row_of(t.session(), Activity("live"), t.now)
    assert row.usd_per_hour is None and Alarm(Settings()).news(Board((row,)), t.now) == []


@pytest.mark.parametrize("later", [1, 200, 590, 4_000])
def test_a_row_that_has_aged_says_what_a_new_one_would(later):
    t = Listening().t
    session, activity = t.session(), Activity("live")
    aged, new = row_of(session, activity, t.now).aged(t.now + later), row_of(session, activity, t.now + later)
    assert (aged.usd_per_hour, aged.ahead.cache.lapsed) == (new.usd_per_hour, new.ahead.cache.lapsed)


def test_windows_gets_a_transcripts_words_in_variables_and_never_in_the_script(monkeypatch):
    calls = []
    monkeypatch.setattr(delivery.sys, "platform", "win32")
    monkeypatch.setattr(delivery, "_run", lambda name, command, variables: calls.append((command, variables)))
    delivery.show_on_desktop(Alert("permission", 0, None, "'; Remove-Item x"))
    [(command, variables)] = calls
    assert variables["CTXTOP_ALERT_MESSAGE"] == "'; Remove-Item x" and "Remove-Item" not in " ".join(command)


def test_the_cache_counts_down_from_the_last_ping():
    session = Listening(150_000, ttl="1h").t.session()
    sent = session.main.turns[-1].started
    pinged = replace(session, threads=(replace(session.main, pings=(sent + 3_000,)),))
    rows = [row_of(it, Activity("waiting", "prompt"), sent + 4_000) for it in (session, pinged)]
    assert [row.cache_seconds_left(sent + 4_000) for row in rows] == [0, 2_600]
