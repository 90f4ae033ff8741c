"""Published figures for a session of 1,317 turns with cache reads at $0.50 a million, through the JSON."""

import base64
import io
import json
import random

import pytest
from PIL import Image

from tests.builder import Transcript

TURNS = 1_317


@pytest.fixture
def report(ctxtop, tmp_path):
    def of(events, turns=TURNS):
        """`events` holds what to do in some turns. Returns the report, and the result block of each."""
        t, calls = Transcript(model="claude-opus-5"), []
        t.user("Begin")
        for turn in range(1, turns + 1):
            if turn in events:
                calls.append(events[turn](t))
            else:
                t.idle(1)
        status, out, _ = ctxtop("report", t.write(tmp_path), "-f", "json")
        assert status == 0
        found = json.loads(out)
        blocks = found["threads"][0]["blocks"]
        return found, [b for b in blocks if b["category"] == "tool_result" and b["tool_use_id"] in calls]

    return of


def lever(found, name):
    return next(one for one in found["levers"] if one["lever"] == name)


def screenshot(t, width=280, height=280, tokens=None):
    file = io.BytesIO()
    Image.frombytes("1", (width, height), random.Random(t.turns).randbytes(width * height)).save(file, "PNG")
    image = {
        "type": "image",
        "source": {"type": "base64", "data": base64.b64encode(file.getvalue()).decode()},
    }
    return t.call("mcp__browser__screenshot", {"page": 1}, [image], tokens)


def test_an_early_result_is_paid_for_in_every_later_turn(report):
    found, (block,) = report({4: lambda t: t.bash("sed -n '1,400p' src/big.py", tokens=4_189)})
    assert (block["tokens"], block["first_turn"], block["token_turns"]) == (4_189, 5, 5_500_157)
    turn = found["threads"][0]["turns"][-1]
    price = (turn["cost_usd"] - turn["cache_write_tokens"] * 6.25e-6 - turn["output_tokens"] * 25e-6) / turn[
        "cache_read_tokens"
    ]
    assert round(block["token_turns"] * price, 2) == 2.75
    assert round(lever(found, "bash-cap")["gross_usd"], 2) == 2.41


def test_a_read_is_dead_from_its_last_mention(report):
    events = {
        147: lambda t: t.read("src/parser.py", tokens=10_003),
        199: lambda t: t.bash("wc -l src/parser.py"),
    }
    found, (block, _) = report(events)
    (dead,) = (finding for finding in found["findings"] if finding["rule"] == "dead-read")
    assert dead["certain"] and dead["token_turns"] == 10_003 * 1_118
    assert round(100 * dead["token_turns"] / block["token_turns"]) == 96


def test_a_paged_walk_is_no_waste(report):
    pages = {
        n: lambda t, at=at: t.read("big.py", tokens=1_900, offset=at) for n, at in enumerate((1, 470, 920), 5)
    }
    found, _ = report(pages)
    assert found["findings"] == []
    assert lever(found, "read-dedup")["token_turns"] == lever(found, "supersede")["token_turns"] == 0


def test_all_but_the_last_of_five_screenshots_are_superseded(report):
    turns = (140, 142, 146, 148, 150)
    found, blocks = report(dict.fromkeys(turns, lambda t: screenshot(t, 1451, 840, 1_563)))
    (stale,) = (finding for finding in found["findings"] if finding["rule"] == "stale-result")
    assert sorted(stale["block_ids"]) == sorted(block["id"] for block in blocks[:4])
    assert lever(found, "supersede")["token_turns"] == sum(
        (1_563 - 30) * (TURNS - later) for later in turns[1:]
    )


def test_a_screenshot_is_sized_by_its_pixels_and_not_its_base64(report):
    _, (block,) = report({3: lambda t: screenshot(t, 1451, 840)}, turns=3)
    assert block["basis"] == "estimated" and block["tokens"] == pytest.approx(1_600, rel=0.05)
