"""How well the scorer agrees with blind labels, on the test part of benchmarks/labelling.

It reads the default judge's stored answers, so it needs only the embedding model. To renew the answers:

    python -m benchmarks.scorer ask NAME ...    # worlds or content passages; this loads the judge
    python -m benchmarks.scorer fit             # prints a calibration, fitted to the tuning part
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import wait
from itertools import combinations, product
from statistics import fmean

import numpy as np

from benchmarks.labelling.answers import JUDGE, StoredJudge
from benchmarks.labelling.data import LabelledWorld, load
from benchmarks.labelling.judged import (
    TARGETS,
    UNSUITABLE,
    Judged,
    content_passages,
    damaged_worlds,
    judged,
    refusals,
    sense_questions,
)
from branchwork_resources.intervals import wilson
from branchwork_resources.models.client import Models
from branchwork_resources.models.judge import Judge
from sweepweave_assets.batch.rules import Audience
from sweepweave_assets.scoring import learning
from sweepweave_assets.scoring.calibration import Calibration, calibration_for, doubt
from sweepweave_assets.scoring.learned import LearnedScorer, features
from sweepweave_assets.scoring.questions import SENSE
from sweepweave_assets.scoring.structure import examine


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


def ranked_apart(worlds: Sequence[LabelledWorld], quality: Mapping[str, float]) -> list[bool]:
    """Return, for each world with at most 5% broken and each with 20% or more, whether they are in that order."""
    pairs = [(a, b) for a, b in product(worlds, worlds) if a.share("broken") <= 0.05 and b.share("broken") >= 0.2]
    return [quality[sound.name] > quality[poor.name] for sound, poor in pairs]


def sense_rows(worlds: Sequence[Judged], calibration: Calibration) -> Iterator[tuple[str, str, str]]:
    writers = sorted({item.world.writer for item in worlds})
    groups = {name: passage_scores([w for w in worlds if w.world.writer == name], calibration) for name in writers}
    yield "AUC for ok against broken passages of one writer", "0.75", auc(list(groups.values()))
    yield from ((f"The same, for {name} alone", "", auc([g])) for name, g in groups.items() if all(map(len, g)))
    broken = {item.world.name: item.world.share("broken") for item in worlds}
    quality = {item.world.name: item.quality(calibration) for item in worlds}
    apart = ranked_apart([item.world for item in worlds], quality)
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


def learned_rows(worlds: Sequence[LabelledWorld]) -> Iterator[tuple[str, str, str]]:
    """Train a learned scorer on the tuning part's labels, and measure it on the whole test part."""
    found = {world.name: examine(world.text) for world in worlds}
    examples = [
        learning.Example(world.name, excerpt, 1 - TARGETS[world.labels[excerpt.id]["label"]], 1)
        for world in worlds
        for excerpt in found[world.name].excerpts
        if world.part == "tuning" and excerpt.id in world.labels
    ]
    embedder = Models().embedder()
    weights = learning.fit(examples, features(embedder, [example.excerpt for example in examples]))
    learned, scores, seconds, quality = LearnedScorer("", embedder, weights, 0), defaultdict(list), [], {}
    tested = [world for world in worlds if world.part == "test"]
    for world in tested:
        began = time.process_time()
        excerpts = examine(world.text).excerpts
        own = learned.scores(excerpts)
        seconds += [time.process_time() - began] * (len(excerpts) >= 29)
        quality[world.name] = fmean(own)
        for excerpt, score in zip(excerpts, own, strict=True):
            scores[world.writer, world.labels.get(excerpt.id, {}).get("label")].append(score)
    groups = [(np.array(scores[w, "ok"]), np.array(scores[w, "broken"])) for w in sorted({w.writer for w in tested})]
    yield "Learned scorer: AUC for ok against broken passages of one writer", "", auc(groups)
    yield "Learned scorer: a sound world ranks above a poor one", "", share(ranked_apart(tested, quality))
    yield "Learned scorer: CPU seconds for ten encounters, without the content check", "10", f"{fmean(seconds):.1f}"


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
        *learned_rows([world for world in load() if world.labels]),
    ]
    return [{"what": what, "target": target, "measured": measured} for what, target, measured in rows]


def fit() -> None:
    """Print the logistic model that fits the tuning part, and each tuning world's quality by it."""
    from sklearn.linear_model import LogisticRegression

    worlds = judged([world for world in load() if world.part == "tuning" and world.labels], StoredJudge())
    cases = [(item.answers[places[0]], TARGETS[label]) for item in worlds for label, places in item.labelled()]
    inputs = [[doubt(answers[name]) for name in SENSE] for answers, _ in cases if answers]
    targets = [target for answers, target in cases if answers]
    shares = [*targets, *(1 - target for target in targets)]
    model = LogisticRegression().fit(inputs * 2, np.repeat([1, 0], len(inputs)), sample_weight=shares)
    weights = dict(zip(SENSE, model.coef_[0].round(3).tolist(), strict=True))
    fitted = Calibration(weights, round(model.intercept_.item(), 3), flawed=0.5, senseless=0.5)
    print(f"{weights}, bias={fitted.bias}, from {len(inputs)} passages")
    for item in worlds:
        shares = ", ".join(f"{item.world.share(label):.0%} {label}" for label in TARGETS)
        print(f"{item.world.name}: quality {item.quality(fitted):.2f}, {shares}")


def ask(*names: str) -> None:
    """Store the judge's answers about worlds, or about the passages that `PART:CATEGORY` names in content.jsonl.

    A world whose name is followed by `+` has its content checked too.
    """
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
                futures = [stored.submit(asked) for excerpt in sound for asked in sense_questions(excerpt).values()]
                refused = refusals(stored, found.excerpts * name.endswith("+"))
                wait(futures)
                print(name, set(refused), flush=True)
            stored.save()


if __name__ == "__main__":
    {"ask": ask, "fit": fit}[sys.argv[1]](*sys.argv[2:])
