"""The lines above the board's table, which sum up all sessions: their cost, usage limits and budget."""

from ctxtop.clients.registry import CLIENTS
from ctxtop.draw import units
from ctxtop.draw.gauge import meter
from ctxtop.draw.line import Line, join, restyle
from ctxtop.draw.palette import heat
from ctxtop.draw.phrases import DOT, STATE_MARKS, paragraph
from ctxtop.live.board import Board
from ctxtop.render.documents.board import limit_facts, limit_name, today_line, unrecorded
from ctxtop.render.documents.board_table import hourly_cost


def title_labels(board: Board, usual_day_usd: float | None) -> list[Line]:
    labels: list[Line] = [[(f"{len(board.rows) + board.unread:,} running", "")]]
    if pace := hourly_cost([row for lead in board.rows for row in lead.team], "/h"):
        labels.append([(pace, "")])
    if board.today is not None:
        labels.append(
            restyle(today_line(board.today_usd, board.today_is_lower_bound, usual_day_usd), "@fleet")
        )
    if waiting := sum(row.held_up or row.activity.state == "waiting" for row in board.rows):
        labels.append([STATE_MARKS["waiting"], (f" {waiting:,} waiting", "")])
    return labels


def limit_lines(board: Board, now: float, names_clients: bool, width: int) -> list[Line]:
    """Draw each usage limit, and say how to record those that are missing."""
    lines = []
    for limit in board.limits:
        used, name = limit.used_percent / 100, limit_name(limit, board.limits)
        if names_clients:
            name = f"{CLIENTS[limit.client].title} {name}"
        bar = [(f"{name:<12} ", "dim"), *meter(used, 10, heat(used)), (f" {units.percent(used)}", "bold")]
        facts: list[Line] = [[(fact, "")] for fact in limit_facts(limit, now)]
        if limit.full_at and used < 1:  # the first fact is then when it will be full
            facts[0] = restyle(facts[0], "bad")
        lines.append(join([bar, *facts], DOT, width))
    for how in unrecorded((row.session.client for row in board.rows), board.limits):
        lines += paragraph(how, width, "dim", 1)
    return lines


def budget_lines(board: Board, budget: float | None) -> list[Line]:
    if board.today_usd is None or not budget:
        return []
    used, spent = board.today_usd / budget, units.at_least(board.today_usd, board.today_is_lower_bound)
    return [
        [("day's budget ", "dim"), *meter(used, 10, heat(used)), (f" {spent} of {units.dollars(budget)}", "")]
    ]
