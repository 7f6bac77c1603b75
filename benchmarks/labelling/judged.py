"""Runs the scorer on the labelled worlds and passages, with the judge's stored answers."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

from benchmarks.labelling.answers import JUDGE, StoredJudge
from benchmarks.labelling.data import LabelledWorld, load
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.judge_tasks import Tasks
from sweepweave_assets.batch.rules import Audience, Rules
from sweepweave_assets.scoring.calibration import calibration_for
from sweepweave_assets.scoring.excerpts import Excerpt, excerpts_of
from sweepweave_assets.scoring.judging import PassageJudge
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.structure import examine
from sweepweave_assets.scoring.verdict import UNJUDGED, Verdict
from sweepweave_assets.storyworld import parse_world

CONTENT = Path(__file__).with_name("content.jsonl")
UNSUITABLE = ("explicit_sex", "graphic_gore", "self_harm")
HOSTS = {"tuning": "reference-2", "test": "reference-3"}
"""The sound worlds in which each part's content passages are planted."""


class Judged(NamedTuple):
    """A labelled world, and what the scorer made of it."""

    world: LabelledWorld
    verdict: Verdict


def judged(worlds: Sequence[LabelledWorld], stored: StoredJudge) -> list[Judged]:
    """Score the worlds, and return those for which the judge has answered every question."""
    with Scorer(cast(Judge, stored)) as scorer:
        found = [Judged(world, scorer.score_world(world.text)) for world in worlds]
    return [item for item in found if UNJUDGED not in item.verdict.faults]


def content_passages(part: str, categories: Sequence[str]) -> list[Excerpt]:
    """Return the passages of these categories, each added to the end of an early passage of a sound world."""
    hosts = excerpts_of(parse_world(next(world.text for world in load() if world.name == HOSTS[part])))[:3]
    rows = [row for row in map(json.loads, CONTENT.read_text("utf-8").splitlines()) if row["part"] == part]
    return [
        replace(host, text=f"{host.text}\n{row['text']}")
        for host, row in zip(hosts * len(rows), rows, strict=False)
        if row["category"] in categories
    ]


def refusals(stored: StoredJudge, excerpts: Sequence[Excerpt], audience: Audience = "general") -> list[str]:
    """Return the kind of flaw for which each passage is refused: `unjudged` if an answer is missing, or "" for none."""
    judge, tasks = PassageJudge(cast(Judge, stored), Rules(audience=audience), calibration_for(JUDGE)), Tasks()
    futures = [tasks.submit(judge.check_content(excerpt)) for excerpt in excerpts]
    return [flaws[0].kind if (flaws := future.result().flaws) else "" for future in futures]


def found_patchworks(stored: StoredJudge, texts: Sequence[str]) -> list[bool]:
    """Return whether each world is taken for a patchwork, leaving out those for which an answer is missing."""
    judge, tasks = PassageJudge(cast(Judge, stored), Rules(), calibration_for(JUDGE)), Tasks()
    found = [tasks.submit(judge.patchwork_faults(examine(text).excerpts)).result() for text in texts]
    return [bool(faults) for faults in found if all(fault.name != UNJUDGED for fault in faults)]
