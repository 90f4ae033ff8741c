"""What `ctxtop guard` really saved: the cost of sending the tokens that its notices say it cut."""

from itertools import accumulate

from ctxtop.levers.replay.sweep import Outcome
from ctxtop.levers.replay.tape import Tape


def guarded(tape: Tape) -> Outcome:
    """The tokens are priced as written once and then read, which leaves out any later cache miss."""
    turns = len(tape.bills)
    steps, writing = [0] * (turns + 1), [0.0] * turns
    for block in tape.thread.blocks:
        if not (block.content and (tokens := block.content.cut_tokens)):
            continue
        for first, last, size in block.stretches(1, turns):
            if size >= block.tokens:
                steps[first - 1] += tokens
                steps[last] -= tokens
        if bill := tape.bills[block.first_turn - 1]:
            whole = bill.cost(bill.size + tokens, bill.read, bill.cached and bill.cached + tokens)
            at = block.first_turn - 1
            writing[at] += whole - tape.paid[at] - tokens * tape.read_prices[at]
    return Outcome(list(accumulate(steps[:-1])), writing)
