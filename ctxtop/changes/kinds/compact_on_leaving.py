"""`compact-on-leaving`: the part of the mod that compacts a large context before its cache expires."""

from ctxtop.analysis.levers import warm_compaction
from ctxtop.changes import measures, plugin
from ctxtop.changes.change import BREAKS_AND_SIZE, ModChange


class CompactOnLeaving(ModChange, frozen=True):
    name = "compact-on-leaving"
    summary = "compact a context of 200k when you walk away"
    heading = BREAKS_AND_SIZE
    rank = 3
    lever = warm_compaction.LEVER
    switch = plugin.switch("compactOnLeaving")
    overruled_by = ("DISABLE_COMPACT",)
    stops_at_once = True
    measure = measures.warm_compaction
