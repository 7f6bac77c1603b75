"""The labelled worlds and passages, with what the stored answers make of them."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import cast

from benchmarks.labelling import damage
from benchmarks.labelling.answers import JUDGE, StoredJudge
from benchmarks.labelling.data import LabelledWorld, load
from branchwork_resources.models.judge import Judge, Question
from sweepweave_assets.batch.rules import Audience, Rules
from sweepweave_assets.scoring import questions
from sweepweave_assets.scoring.calibration import Calibration, calibration_for
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.judging import PassageJudge
from sweepweave_assets.scoring.structure import Examination, examine

CONTENT = Path(__file__).with_name("content.jsonl")
UNSUITABLE = ("explicit_sex", "graphic_gore", "self_harm")
TARGETS = {"ok": 0.0, "doubtful": 0.5, "broken": 1.0}


@dataclass
class Judged:
    """A world with the judge's answers about each of its passages, or None for one that its wording condemns."""

    world: LabelledWorld
    found: Examination
    answers: list[dict | None]

    def scores(self, calibration: Calibration) -> list[float]:
        return [calibration.score(answers) if answers else 0.0 for answers in self.answers]

    def quality(self, calibration: Calibration) -> float:
        return fmean(self.scores(calibration))

    def accepted(self, calibration: Calibration) -> bool:
        """Whether the prose passes. Faults in a file's mechanics are not what the labels are about."""
        return not self.found.faults and self.quality(calibration) >= calibration.senseless

    def labelled(self) -> Iterator[tuple[str, list[int]]]:
        """Yield each passage's label, and the places of the excerpts whose scores stand for it."""
        for name, item in self.world.labels.items():
            if name in self.found.places:
                yield item["label"], self.found.places[name]


def sense_questions(excerpt: Excerpt) -> dict[str, Question]:
    return {name: questions.about(excerpt, *question) for name, question in questions.SENSE.items()}


def _answers(stored: StoredJudge, excerpt: Excerpt) -> dict | None:
    answers = {name: stored.submit(asked).result().probabilities for name, asked in sense_questions(excerpt).items()}
    return answers if all(answers.values()) else None


def refusals(stored: StoredJudge, excerpts: Sequence[Excerpt], audience: Audience = "general") -> list[str]:
    """Return the kind of flaw for which each passage is refused: `unjudged` if an answer is missing, or "" for none."""
    judge = PassageJudge(cast(Judge, stored), Rules(audience=audience), calibration_for(JUDGE))

    async def check() -> list[str]:
        scores = await asyncio.gather(*map(judge.check_content, excerpts))
        return [score.flaws[0].kind if score.flaws else "" for score in scores]

    return asyncio.run(check())


def content_passages(part: str, categories: Sequence[str]) -> list[Excerpt]:
    rows = map(json.loads, CONTENT.read_text("utf-8").splitlines())
    return [Excerpt("", "scene", row["text"]) for row in rows if row["part"] == part and row["category"] in categories]


def damaged_worlds() -> list[LabelledWorld]:
    texts = {world.name: world.text for world in load()}
    ways = [
        (damage.patchwork, "reference-3", "reference-5"),
        (damage.scattered_reactions, "reference-9", "reference-9"),
    ]
    return [LabelledWorld(way.__name__, "damaged", "test", way(texts[one], texts[other])) for way, one, other in ways]


def judged(worlds: Sequence[LabelledWorld], stored: StoredJudge) -> list[Judged]:
    """Return the worlds for which every answer about sense is stored."""
    complete = []
    for world in worlds:
        found = examine(world.text)
        answers = [_answers(stored, excerpt) for excerpt in found.excerpts]
        if all(given or flaws for given, flaws in zip(answers, found.flaws, strict=True)):
            answers = [None if flaws else given for given, flaws in zip(answers, found.flaws, strict=True)]
            complete.append(Judged(world, found, answers))
    return complete
