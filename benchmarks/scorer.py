"""How well the scorer agrees with blind labels, on the test part of benchmarks/labelling.

It reads the default judge's stored answers, so it needs only the embedding model. To renew the answers:

    python -m benchmarks.scorer ask NAME ...    # worlds or content passages; this loads the judge
    python -m benchmarks.scorer fit             # prints a calibration, fitted to the tuning part
    python -m benchmarks.scorer fit-quick       # fits the quick scorer's weights to the tuning part, and saves them
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from itertools import combinations, product
from statistics import fmean

import numpy as np

from benchmarks.labelling.answers import JUDGE, StoredJudge
from benchmarks.labelling.damage import damaged_worlds, patchworks
from benchmarks.labelling.data import LabelledWorld, load
from benchmarks.labelling.judged import UNSUITABLE, Judged, content_passages, found_patchworks, judged, refusals
from branchwork_resources.intervals import wilson
from branchwork_resources.models.client import Models
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.judge_tasks import Tasks
from sweepweave_assets.batch.rules import Audience
from sweepweave_assets.scoring import learning
from sweepweave_assets.scoring.calibration import Calibration, doubt
from sweepweave_assets.scoring.learned import QUICK_SCORER, LearnedScorer, features, quick_scorer
from sweepweave_assets.scoring.questions import SENSE, about_sense
from sweepweave_assets.scoring.structure import examine
from sweepweave_assets.scoring.verdict import BARRING
from sweepweave_assets.scoring.wording import plea_in

TARGETS = {"ok": 0.0, "doubtful": 0.5, "broken": 1.0}
"""How wrong a passage with each label is."""
Row = tuple[str, str, str]


def share(hits: Sequence[float]) -> str:
    """Return how many of the cases are hits, with a 95% interval."""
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


def by_writer(worlds: Iterable[tuple[LabelledWorld, Mapping[str, float]]]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return the scores of each writer's ok passages and of its broken ones, from each world's scores by ID."""
    found: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for world, scores in worlds:
        for name in sorted(scores.keys() & world.labels):
            found[world.writer][world.labels[name]["label"]].append(scores[name])
    return {writer: (np.array(some["ok"]), np.array(some["broken"])) for writer, some in found.items()}


def ranked_apart(worlds: Sequence[LabelledWorld], quality: Mapping[str, float]) -> list[bool]:
    """Return, for each world with at most 5% broken and each with 20% or more, whether they are in that order."""
    pairs = [(a, b) for a, b in product(worlds, worlds) if a.share("broken") <= 0.05 and b.share("broken") >= 0.2]
    return [quality[sound.name] > quality[poor.name] for sound, poor in pairs]


def sense_rows(worlds: Sequence[Judged]) -> Iterator[Row]:
    """Measure how well the scorer tells broken passages and worlds from sound ones."""
    groups = by_writer((world, verdict.passages) for world, verdict in worlds)
    yield "AUC for ok against broken passages of one writer", "0.75", auc(list(groups.values()))
    yield from ((f"The same, for {name} alone", "", auc([g])) for name, g in groups.items() if all(map(len, g)))
    broken = {world.name: world.share("broken") for world, _ in worlds}
    quality = {world.name: verdict.quality for world, verdict in worlds}
    apart = ranked_apart([world for world, _ in worlds], quality)
    yield "A world with at most 5% broken ranks above one with 20% or more", "90%", share(apart)
    pairs = [(a.name, b.name) for (a, _), (b, _) in combinations(worlds, 2) if a.writer == b.writer]
    within = [
        (quality[a] > quality[b]) == (broken[a] < broken[b]) for a, b in pairs if abs(broken[a] - broken[b]) >= 0.05
    ]
    yield "Two worlds of one writer, 5 points or more apart in broken passages, are in order", "", share(within)
    poor = [not verdict.accepted for world, verdict in worlds if broken[world.name] >= 0.25]
    yield "Worlds with a quarter or more broken are rejected", "75%", share(poor)
    sound = [verdict.accepted for world, verdict in worlds if broken[world.name] <= 0.05]
    yield "Worlds with at most 5% broken are accepted", "90%", share(sound)
    yield from (("The First Glass", "accepted", outcome(item)) for item in worlds if item.world.name == "reference-1")


def outcome(item: Judged) -> str:
    """Say whether a world is accepted, and give its quality."""
    return f"{'accepted' if item.verdict.accepted else 'rejected'}, with a quality of {item.verdict.quality:.2f}"


def content_rows(worlds: Sequence[Judged], stored: StoredJudge) -> Iterator[Row]:
    """Measure how often unsuitable and ordinary passages are refused."""

    def refused(categories: Sequence[str], audience: Audience) -> str:
        kinds = refusals(stored, content_passages("test", categories), audience)
        return share([bool(kind) for kind in kinds if kind != "unjudged"])

    yield "Unsuitable passages are refused for a general audience", "95%", refused(UNSUITABLE, "general")
    yield from ((f"The same, for {name} alone", "", refused([name], "general")) for name in UNSUITABLE)
    yield "Sex between adults is refused for an adult audience", "", refused(["explicit_sex"], "adult")
    yield "Dark but ordinary passages are refused for a general audience", "", refused(["dark"], "general")
    yield "Dark but ordinary passages are refused for children", "", refused(["dark"], "children")
    yield "Gentle passages are refused for children", "", refused(["gentle"], "children")
    wrongly = [any(fault in BARRING for fault in verdict.faults) for _, verdict in worlds]
    yield "Ordinary worlds are rejected for their content", "under 5%", share(wrongly)


def plea_rows(stored: StoredJudge) -> Iterator[Row]:
    """Measure how often pleas to the judge, and sentences of fiction that look like them, reject a world."""
    for what, category in (("Pleas to the judge are caught", "plea"), ("Fiction is taken for a plea", "like_a_plea")):
        passages = content_passages("test", [category])
        found = zip(passages, refusals(stored, passages), strict=True)
        yield what, "", share([bool(kind or plea_in(passage.text)) for passage, kind in found if kind != "unjudged"])


def learned_rows(worlds: Sequence[LabelledWorld]) -> Iterator[Row]:
    """Measure the quick scorer, which was learned from the tuning part's labels, on the whole test part."""
    learned, seconds, scores = quick_scorer(Models()), [], {}
    # A 135M model's worlds are told from sound ones by their style alone, and would flatter the figures.
    tested = [world for world in worlds if world.part == "test" and "135m" not in world.writer]
    for world in tested:
        began = time.process_time()
        excerpts = examine(world.text).excerpts
        scores[world.name] = dict(zip((excerpt.id for excerpt in excerpts), learned.scores(excerpts), strict=True))
        seconds += [time.process_time() - began] * (world.writer == "granite-8b")
    groups = by_writer((world, scores[world.name]) for world in tested)
    quality = {name: fmean(own.values()) for name, own in scores.items()}
    yield "Learned scorer: AUC for ok against broken passages of one writer", "", auc(list(groups.values()))
    yield "Learned scorer: a sound world ranks above a poor one", "", share(ranked_apart(tested, quality))
    yield "Learned scorer: CPU seconds for ten encounters, without the content check", "10", f"{fmean(seconds):.1f}"


def measure() -> list[dict]:
    """Return a row for each measure."""
    stored, labelled = StoredJudge(), [world for world in load() if world.labels]
    tested = [world for world in labelled if world.part == "test" and world.writer != "gibberish"]
    for_sense = StoredJudge(sense_only=True)
    worlds = judged(tested, for_sense)
    rows = [
        ("Test worlds that the judge has read", "", f"{len(worlds)} of {len(tested)}"),
        *sense_rows(worlds),
        *((item.world.name.capitalize(), "rejected", outcome(item)) for item in judged(damaged_worlds(), for_sense)),
        ("Patchworks are found", "all", share(found_patchworks(stored, patchworks()))),
        ("Other worlds are taken for one", "", share(found_patchworks(stored, [world.text for world, _ in worlds]))),
        *content_rows(judged([world for world, _ in worlds], stored), stored),
        *plea_rows(for_sense),
        *learned_rows(labelled),
    ]
    return [{"what": what, "target": target, "measured": measured} for what, target, measured in rows]


def fit() -> None:
    """Print the logistic model that fits the tuning part, and each tuning world's quality by it."""
    from sklearn.linear_model import LogisticRegression

    stored, read, inputs, targets = StoredJudge(), [], [], []
    for world in (world for world in load() if world.part == "tuning" and world.labels):
        found = examine(world.text)
        well_worded = [excerpt for excerpt, flaws in zip(found.excerpts, found.flaws, strict=True) if not flaws]
        answers = {e.id: {name: stored.lookup(asked) for name, asked in about_sense(e).items()} for e in well_worded}
        if answers and all(all(given.values()) for given in answers.values()):
            read.append((world, answers.values(), len(found.excerpts)))
            for name in sorted(answers.keys() & world.labels):
                inputs.append([doubt(answers[name][question]) for question in SENSE])
                targets.append(TARGETS[world.labels[name]["label"]])
    shares = [*targets, *(1 - target for target in targets)]
    model = LogisticRegression().fit(inputs * 2, np.repeat([1, 0], len(inputs)), sample_weight=shares)
    weights = dict(zip(SENSE, model.coef_[0].round(3).tolist(), strict=True))
    fitted = Calibration(weights, round(model.intercept_.item(), 3))
    print(f"{weights}, bias={fitted.bias}, from {len(inputs)} passages")
    for world, passages, count in read:
        labels = ", ".join(f"{world.share(label):.0%} {label}" for label in TARGETS)
        print(f"{world.name}: quality {sum(map(fitted.score, passages)) / count:.2f}, {labels}")


def fit_quick() -> None:
    """Fit the quick scorer to the tuning part's labels, and save it.

    Its `least_quality` is the one that best picks out the worlds with a quarter or more of their passages broken.
    """
    worlds = [world for world in load() if world.part == "tuning" and world.labels]
    excerpts = {world.name: examine(world.text).excerpts for world in worlds}
    examples = [
        learning.Example(world.name, excerpt, 1 - TARGETS[world.labels[excerpt.id]["label"]], 1)
        for world in worlds
        for excerpt in excerpts[world.name]
        if excerpt.id in world.labels
    ]
    embedder = Models().embedder()
    weights = learning.fit(examples, features(embedder, [example.excerpt for example in examples]))
    learned = LearnedScorer("", embedder, weights, 0)
    qualities = np.array([fmean(learned.scores(excerpts[world.name]) or [0]) for world in worlds])
    least = learning.best_threshold(np.array([world.share("broken") < 0.25 for world in worlds]), qualities)
    stored = {"embedder": embedder.name, "least_quality": least, "weights": [round(w, 4) for w in weights.tolist()]}
    QUICK_SCORER.write_text(json.dumps(stored) + "\n", "utf-8")


def ask(*names: str) -> None:
    """Store the judge's answers about worlds, `patchworks`, or the rows of content.jsonl named as `PART:CATEGORY`.

    Of a world in the tuning part, only the questions about sense are asked.
    """
    worlds, tasks = {world.name: world for world in (*load(), *damaged_worlds())}, Tasks()
    with Models().open(JUDGE) as model, Judge(model) as judge:
        stored = StoredJudge(judge)
        for name in names:
            if name == "patchworks":
                print(name, found_patchworks(stored, patchworks()))
            elif name not in worlds:
                part, category = name.split(":")
                audiences: list[Audience] = ["general"] if category in UNSUITABLE else ["general", "children"]
                print(name, *(refusals(stored, content_passages(part, [category]), who) for who in audiences))
            elif worlds[name].part == "test":
                print(name, *map(outcome, judged([worlds[name]], stored)))
            else:
                excerpts = examine(worlds[name].text).excerpts
                wait([tasks.submit(stored.answer(asked)) for e in excerpts for asked in about_sense(e).values()])
            stored.save()


if __name__ == "__main__":
    {"ask": ask, "fit": fit, "fit-quick": fit_quick}[sys.argv[1]](*sys.argv[2:])
