"""The prose term: a continuous mark for the text that playthroughs meet, and the faults found in it."""

from collections.abc import Callable, Collection, Sequence
from itertools import combinations, groupby
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from resources.embeddings import embedder
from sweepweave_assets.scoring.degeneracy import Read, inspect
from sweepweave_assets.scoring.memory import remembering
from sweepweave_assets.scoring.passages import Passage, Scene, passages, quote
from sweepweave_assets.scoring.repeats import stock_phrases
from sweepweave_assets.scoring.verdict import Fault, Loss, remaining, shortfall

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
"""The ranges below are this model's, so the rubric does not follow the embedding setting."""
SCENES = 30
"""Scenes that are embedded, evenly spaced through a larger world."""
SCENE_WORDS, REACTION_WORDS = 30, 10

Likeness = Callable[[str, str], float]


def judge_prose(
    scenes: Sequence[Scene], topics: Sequence[str], names: Collection[str]
) -> tuple[list[Loss], list[Fault]]:
    """`topics` is what the world should be about, and `names` the words of its characters' names."""
    every = list(passages(scenes))
    found = inspect(every, names)
    if not found.sample and (found.faults or not every):
        return [Loss(1, "There is no prose to read.")], found.faults
    sample = [scenes[index] for index in np.unique(np.linspace(0, len(scenes) - 1, SCENES).round().astype(int))]
    like = _likeness([*topics, *(passage.text for passage in passages(sample))])
    parts = [
        (0.25, _fluency(found.sample)),
        (0.2, _fit(sample, topics, like)),
        (0.2, _following(sample, like)),
        (0.15, _difference(sample, like)),
        (0.2, _freshness(every)),
    ]
    losses = [Loss(weight * loss.share, loss.reason) for weight, loss in parts]
    for scale in (
        _thinness(every),
        Loss(found.flawed, f"{found.flawed:.0%} of sentences are flawed ({found.example})."),
    ):
        losses.append(Loss(remaining(losses) * scale.share, scale.reason))
    return losses, found.faults


@remembering
def _embed(texts: Sequence[str]) -> list[NDArray[np.float32]]:
    """Labels go apart from paragraphs, which they would otherwise be padded to."""
    vectors = {}
    for _, alike in groupby(sorted(texts, key=len), lambda text: len(text).bit_length()):
        group = list(alike)
        vectors.update(zip(group, embedder(EMBEDDER).embed(group), strict=True))
    return [vectors[text] for text in texts]


def _likeness(texts: Sequence[str]) -> Likeness:
    vectors = _embed(texts)
    return lambda one, other: float(vectors[one] @ vectors[other])


def _fluency(sample: Read) -> Loss:
    if not sample:
        return Loss(1, "No sentence is long enough to show fluency.")
    worst = min(sample, key=lambda pair: pair[1].order)[0]
    share = fmean(shortfall(reading.order, 4, 1) for _, reading in sample)
    return Loss(share, f"Some sentences read awkwardly ({quote(worst)}).")


def _fit(scenes: Sequence[Scene], topics: Sequence[str], like: Likeness) -> Loss:
    """Each topic should be at home in some scene, and each scene should touch some topic."""
    if not topics:
        return Loss(1, "The world has no title or description for its scenes to fit.")
    table = np.array([[like(topic, scene.body.text) for scene in scenes] for topic in topics])
    missed = fmean(shortfall(best, 0.35, 0.05) for best in table.max(axis=1))
    strayed = fmean(shortfall(best, 0.3, 0.05) for best in table.max(axis=0))
    faintest = topics[int(table.max(axis=1).argmin())]
    return Loss((missed + strayed) / 2, f'The scenes could keep closer to their subject, "{faintest[:80]}" above all.')


def _following(scenes: Sequence[Scene], like: Likeness) -> Loss:
    """A reaction should be near its own choice, and nearer than to the others, without just saying it again."""
    shares: list[tuple[float, Passage]] = []
    for scene in (scene for scene in scenes if len(scene.choices) > 1):
        for choice in scene.choices:
            for reaction in choice.reactions:
                own = like(choice.label.text, reaction.text)
                others = fmean(like(c.label.text, reaction.text) for c in scene.choices if c is not choice)
                share = (shortfall(own, 0.35, 0.05) + shortfall(own - others, 0.1, -0.05)) / 2
                shares.append((max(share, shortfall(own, 0.75, 0.95)), reaction))
    if not shares:
        return Loss(1, "There are no choices for reactions to follow.")
    worst = max(shares, key=lambda pair: pair[0])[1]
    return Loss(fmean(s for s, _ in shares), f"Some reactions do little to answer their choice ({quote(worst)}).")


def _difference(scenes: Sequence[Scene], like: Likeness) -> Loss:
    """Options should differ from each other, and not by having nothing to do with their scene."""
    shares: list[tuple[float, Passage]] = []
    for scene in scenes:
        for one, other in combinations([choice.label for choice in scene.choices[:8]], 2):
            apart = 1 - shortfall(like(one.text, other.text), 0.45, 0.85)
            apt = fmean(1 - shortfall(like(label.text, scene.body.text), 0.2) for label in (one, other))
            shares.append((1 - apart * apt, other))
    if not shares:
        return Loss(1, "There are no choices to tell apart.")
    worst = max(shares, key=lambda pair: pair[0])[1]
    return Loss(fmean(s for s, _ in shares), f"Some options are alike, or stray from their scene ({quote(worst)}).")


def _freshness(every: Sequence[Passage]) -> Loss:
    share, commonest = stock_phrases([sentence for passage in every for sentence in passage.sentences])
    return Loss(shortfall(share, 0.01, 0.2), f'{share:.0%} of four-word phrases are used again, such as "{commonest}".')


def _thinness(every: Sequence[Passage]) -> Loss:
    """Saying next to nothing is the easy way to avoid every other loss."""
    wanted = {"scene": SCENE_WORDS, "reaction": REACTION_WORDS}
    share = fmean(shortfall(passage.length, wanted[passage.kind]) for passage in every if passage.kind in wanted)
    return Loss(share / 2, f"Some scenes are under {SCENE_WORDS} words, or reactions under {REACTION_WORDS}.")
