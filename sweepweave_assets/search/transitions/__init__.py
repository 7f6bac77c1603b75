"""Transitions: what each after-effect of an accepted world does when the world is played."""

from sweepweave_assets.search.transitions.effects import VERSION, transitions_of
from sweepweave_assets.search.transitions.extraction import extract_batch, written_by_release_0_1
from sweepweave_assets.search.transitions.table import TRANSITIONS

__all__ = ["TRANSITIONS", "VERSION", "extract_batch", "transitions_of", "written_by_release_0_1"]
