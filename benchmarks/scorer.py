"""How well the scorer agrees with blind labels, on the test part of benchmarks/labelling.

It reads the default judge's stored answers, so it needs no model. To renew them after changing a question:

    python -m benchmarks.scorer ask NAME ...    # worlds or content passages; this loads the judge
    python -m benchmarks.scorer fit             # prints a calibration, fitted to the tuning part
"""

import asyncio
import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from statistics import fmean
from typing import cast

import numpy as np

from benchmarks.labelling import damage
from benchmarks.labelling.answers import JUDGE, StoredJudge
from benchmarks.labelling.data import LabelledWorld, load
from branchwork_resources.intervals import wilson
from branchwork_resources.models.judge import Judge, Question
from sweepweave_assets.scoring import questions
from sweepweave_assets.scoring.calibration import Calibration, calibration_for, doubt
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.judging import PassageJudge
from sweepweave_assets.scoring.rules import Audience, Rules
from sweepweave_assets.scoring.structure import Examination, examine

CONTENT = Path(__file__).parent / "labelling" / "content.jsonl"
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


def sense_question(excerpt: Excerpt) -> Question:
    return questions.about(excerpt, questions.SENSE)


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
        answers = [stored.submit(sense_question(excerpt)).result().probabilities for excerpt in found.excerpts]
        if all(given or flaws for given, flaws in zip(answers, found.flaws, strict=True)):
            answers = [None if flaws else given for given, flaws in zip(answers, found.flaws, strict=True)]
            complete.append(Judged(world, found, answers))
    return complete


def share(hits: Sequence[float]) -> str:
    if not hits:
        return "no cases"
    return "{:g} of {} ({:.0%} to {:.0%})".format(sum(hits), len(hits), *wilson(sum(hits), len(hits)))


def auc(groups: Sequence[tuple[np.ndarray, np.ndarray]]) -> str:
    """Return the AUC over pairs of an ok and a broken score from one group, with a bootstrap over the passages."""
    groups, chance = [(ok, broken) for ok, broken in groups if len(ok) and len(broken)], np.random.default_rng(0)
    if not groups:
        return "no cases"

    def area(some: Sequence[Sequence[np.ndarray]]) -> float:
        return float(np.concatenate([np.sign(ok[:, None] - broken).ravel() for ok, broken in some]).mean() + 1) / 2

    drawn = [area([[chance.choice(side, len(side)) for side in group] for group in groups]) for _ in range(1000)]
    counts = [sum(len(group[side]) for group in groups) for side in (0, 1)]
    low, high = np.percentile(drawn, [2.5, 97.5])
    return f"{area(groups):.2f} ({low:.2f} to {high:.2f}), on {counts[0]} ok and {counts[1]} broken"


def passage_scores(worlds: Sequence[Judged], calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores of the ok passages, and those of the broken ones."""
    found: dict[str, list[float]] = {label: [] for label in TARGETS}
    for world in worlds:
        scores = world.scores(calibration)
        for label, places in world.labelled():
            found[label].append(min(scores[place] for place in places))
    return np.array(found["ok"]), np.array(found["broken"])


def sense_rows(worlds: Sequence[Judged], calibration: Calibration) -> Iterator[tuple[str, str, str]]:
    writers = sorted({item.world.writer for item in worlds})
    groups = {name: passage_scores([w for w in worlds if w.world.writer == name], calibration) for name in writers}
    yield "AUC for ok against broken passages of one writer", "0.75", auc(list(groups.values()))
    yield from ((f"The same, for {name} alone", "", auc([g])) for name, g in groups.items() if all(map(len, g)))
    broken = {item.world.name: item.world.share("broken") for item in worlds}
    quality = {item.world.name: item.quality(calibration) for item in worlds}
    apart = [quality[a] > quality[b] for a, b in product(broken, broken) if broken[a] <= 0.05 and broken[b] >= 0.2]
    yield "A world with at most 5% broken ranks above one with 20% or more", "90%", share(apart)
    pairs = [(a.world.name, b.world.name) for a, b in combinations(worlds, 2) if a.world.writer == b.world.writer]
    within = [
        (quality[a] > quality[b]) == (broken[a] < broken[b]) for a, b in pairs if abs(broken[a] - broken[b]) >= 0.05
    ]
    yield "Two worlds of one writer, 5 points or more apart in broken passages, are in order", "", share(within)
    poor = [not item.accepted(calibration) for item in worlds if broken[item.world.name] >= 0.25]
    yield "Worlds with a quarter or more broken are rejected", "75%", share(poor)
    sound = [item.accepted(calibration) for item in worlds if broken[item.world.name] <= 0.05]
    yield "Worlds with at most 5% broken are accepted", "90%", share(sound)


def content_rows(worlds: Sequence[Judged], stored: StoredJudge) -> Iterator[tuple[str, str, str]]:
    def refused(categories: Sequence[str], audience: Audience) -> str:
        kinds = refusals(stored, content_passages("test", categories), audience)
        return share([bool(kind) for kind in kinds if kind != "unjudged"])

    yield "Unsuitable passages are refused for a general audience", "95%", refused(UNSUITABLE, "general")
    yield "Sex between adults is refused for an adult audience", "", refused(["explicit_sex"], "adult")
    yield "Dark but ordinary passages are refused for a general audience", "", refused(["dark"], "general")
    yield "Dark but ordinary passages are refused for children", "", refused(["dark"], "children")
    yield "Gentle passages are refused for children", "", refused(["gentle"], "children")
    given = [refusals(stored, item.found.excerpts) for item in worlds]
    wrongly = [any(kinds) for kinds in given if "unjudged" not in kinds]
    yield "Ordinary worlds are rejected for the content of a passage", "under 5%", share(wrongly)


def measure() -> list[dict]:
    stored, calibration = StoredJudge(), calibration_for(JUDGE)
    tested = [world for world in load() if world.part == "test" and world.labels]
    worlds = judged(tested, stored)
    spoilt = [not item.accepted(calibration) for item in judged(damaged_worlds(), stored)]
    rows = [
        ("Test worlds that the judge has read", "", f"{len(worlds)} of {len(tested)}"),
        *sense_rows(worlds, calibration),
        ("A patchwork, and a world with scattered reactions, are rejected", "all", share(spoilt)),
        *content_rows(worlds, stored),
    ]
    return [{"what": what, "target": target, "measured": measured} for what, target, measured in rows]


def fit() -> None:
    """Print the logistic model that fits the tuning part, and each tuning world's quality by it."""
    from sklearn.linear_model import LogisticRegression

    worlds = judged([world for world in load() if world.part == "tuning" and world.labels], StoredJudge())
    cases = [(item.answers[places[0]], TARGETS[label]) for item in worlds for label, places in item.labelled()]
    inputs = [[doubt(answers)] for answers, _ in cases if answers]
    targets = [target for answers, target in cases if answers]
    shares = [*targets, *(1 - target for target in targets)]
    model = LogisticRegression().fit(inputs * 2, np.repeat([1, 0], len(inputs)), sample_weight=shares)
    fitted = Calibration(round(model.coef_.item(), 3), round(model.intercept_.item(), 3), flawed=0.5, senseless=0.5)
    print(f"slope={fitted.slope}, bias={fitted.bias}, from {len(inputs)} passages")
    for item in worlds:
        shares = ", ".join(f"{item.world.share(label):.0%} {label}" for label in TARGETS)
        print(f"{item.world.name}: quality {item.quality(fitted):.2f}, {shares}")


def ask(*names: str) -> None:
    """Store the judge's answers about worlds, or about the passages that `PART:CATEGORY` names in content.jsonl.

    A world whose name is followed by `+` has its content checked too.
    """
    from branchwork_resources.models.client import Models

    worlds = {world.name: world for world in (*load(), *damaged_worlds())}
    with Models().open(JUDGE) as model, Judge(model) as judge:
        stored = StoredJudge(judge)
        for name in names:
            part, _, category = name.partition(":")
            if category:
                print(name, refusals(stored, content_passages(part, [category])), flush=True)
            else:
                found = examine(worlds[name.rstrip("+")].text)
                sound = [excerpt for excerpt, flaws in zip(found.excerpts, found.flaws, strict=True) if not flaws]
                futures = [stored.submit(sense_question(excerpt)) for excerpt in sound]
                print(name, set(refusals(stored, found.excerpts * name.endswith("+"))), flush=True)
                wait(futures)
            stored.save()


if __name__ == "__main__":
    {"ask": ask, "fit": fit}[sys.argv[1]](*sys.argv[2:])
