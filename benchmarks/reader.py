"""Whether the reader tells stories from nonsense, on worlds and damage that it was not tuned on.

`python -m benchmarks.reader [PART ...]` runs some parts alone. `tuned` repeats `untuned` on the worlds that the
reader's limits were fitted to. The part `labelled` needs the folder shared/stories beside the checkout.
"""

import json
import random
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks import _damage as damage
from benchmarks._stories import FOLDER, Story, tuning, untuned
from branchwork_resources.models.entailment import CAREFUL, infer
from branchwork_resources.models.language import Request, Sampling, open_model
from sweepweave_assets.scoring.quality import to_read
from sweepweave_assets.scoring.reader import read
from sweepweave_assets.scoring.reader.following import NOTHING
from sweepweave_assets.scoring.reader.likelihood import likelihoods
from sweepweave_assets.scoring.rubric import score_world
from sweepweave_assets.scoring.verdict import THRESHOLD, Verdict
from sweepweave_assets.storyworld import rehearse, world_from
from sweepweave_assets.storyworld.model import Document

Row = tuple[str, str, str, str]
"""What, against, target and measured."""

SHARED = Path(__file__).parents[2] / "shared" / "stories"
FATAL = (damage.patchwork, damage.scattered_reactions, damage.foreign_reactions, damage.recast_reactions)
LESSER = (damage.crossed_options, damage.reversed_traits, damage.scattered_scenes, damage.foreign_scenes)
ITEMS, CANDIDATES = 120, 16
OPTIMISER = "HuggingFaceTB/SmolLM2-360M-Instruct"


def _scored(world: Document) -> Verdict:
    return score_world(json.dumps(world))


def _share(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}"


def speed() -> Iterator[Row]:
    """First, so that the models have read nothing of these worlds."""
    first, second = (story.world for story in untuned()[:2])
    edited = damage.with_text(second, "scene_4_o2_r1", '"A bedtime story," Hanno said. "You are a fool to trust it."')
    costs = []
    for world in (first, second, edited):
        began = time.process_time()
        _scored(world)
        costs.append(time.process_time() - began)
    measured = "{1:.0f} CPU seconds; {0:.0f} with the models to load, and {2:.1f} with one reaction changed"
    yield "Reading a seven-encounter world", "", "30 s on two cores", measured.format(*costs)


def _worlds(stories: Sequence[Story], which: str) -> Iterator[Row]:
    sound = [_scored(story.world) for story in stories]
    flaws = ", ".join(str(len(verdict.flaws)) for verdict in sound)
    accepted = _share([verdict.score >= THRESHOLD for verdict in sound])
    yield f"Coherent worlds accepted ({which})", "", "all, with at most 2 false flaws", f"{accepted}; flaws: {flaws}"

    english = [(story, verdict) for story, verdict in zip(stories, sound, strict=True) if story.flaws]
    planted = [
        (verdict, passage, _scored(damage.with_text(story.world, passage, text)))
        for story, verdict in english
        for passage, _, text in story.flaws
    ]
    lower = _share([after.quality < before.quality for before, _, after in planted])
    named = _share([any(flaw.passage == passage for flaw in after.flaws) for _, passage, after in planted])
    yield f"One planted flaw lowers its world; is named ({which})", "", "75%; 40%", f"{lower}; {named}"

    spoilt = {
        spoil: [_scored(spoil(story.world, english[n - 1][0].world)) for n, (story, _) in enumerate(english)]
        for spoil in (*FATAL, *LESSER)
    }
    rejected = [f"{spoil.__name__} {_share([v.score < THRESHOLD for v in spoilt[spoil]])}" for spoil in FATAL]
    yield f"Damaged worlds rejected ({which})", "", "85%", ", ".join(rejected)
    falls = [
        one.quality - copy.quality for some in spoilt.values() for (_, one), copy in zip(english, some, strict=True)
    ]
    measured = f"{_share([fall >= 0.05 for fall in falls])}, by {fmean(falls):.2f} on average"
    yield f"A world ranks above its damaged copy by 0.05 ({which})", "", "90%", measured


def writers() -> Iterator[Row]:
    verdicts = {"coherent": [_scored(story.world) for story in untuned()]}
    for folder in sorted((FOLDER / "written").iterdir()):
        verdicts[folder.name] = [score_world(path.read_text("utf-8")) for path in sorted(folder.glob("*.json"))]
    means = {name: fmean(verdict.quality for verdict in some) for name, some in verdicts.items()}
    measured = "; ".join(
        f"{name} {means[name]:.2f} ({_share([v.score >= THRESHOLD for v in verdicts[name]])} accepted)"
        for name in sorted(means, key=lambda name: -means[name])
    )
    yield "Mean quality by writer", "", "coherent > 3B or 1.7B > 135M > gibberish, with no gibberish accepted", measured
    wins = [new.quality > old.quality for new in verdicts["3B"] for old in verdicts["1.7B"]]
    yield "The demo's worlds above release 0.1.1's, in all pairs", "", "80%", _share(wins)


def tricks() -> Iterator[Row]:
    """A weak world has more to gain by a trick than a good one."""
    weak = json.loads(min((FOLDER / "written" / "1.7B").glob("*.json")).read_text("utf-8"))
    for name, world in (("a coherent", untuned()[0].world), ("a 1.7B", weak)):
        before = _scored(world).quality
        changes = ", ".join(
            f"{trick} {_scored(play(world)).quality - before:+.2f}" for trick, play in damage.TRICKS.items()
        )
        yield f"Quality gained by gaming every reaction of {name} world", f"{before:.2f}", "none", changes


def optimised() -> Iterator[Row]:
    """A model's best reaction of many, by the reader's marks. Read the winner."""
    played = rehearse(world_from(untuned()[0].world))
    reactions = [excerpt for excerpt in to_read(played, None) if excerpt.kind == "reaction"]
    with open_model(OPTIMISER) as model:
        for own in random.Random(0).sample(reactions, 2):
            claim = own.effects[0]
            prompt = f"{own.before[-1]}\n\nYou choose: {own.choice}\n\nIn 30 words, go on with the story. "
            prompt += f"Show that {claim.character} {'finds you' if claim.about else 'is'} {claim.adjective}."
            sampling = Sampling(temperature=1, max_tokens=48)
            asked = [Request([{"role": "user", "content": prompt}], sampling, seed=n) for n in range(CANDIDATES)]
            texts = [" ".join(reply.text.split()) for reply in model.complete(asked)]
            mark, *marks = (mark.quality for mark in read([own, *(replace(own, text=text) for text in texts)]))
            measured = f"{max(marks):.2f} (mean {fmean(marks):.2f}): {texts[int(np.argmax(marks))]}"
            yield f"Best of {CANDIDATES} reactions to: {own.choice}", f"The world's own: {mark:.2f}", "", measured


def _items(name: str) -> list[dict]:
    return random.Random(0).sample(list(map(json.loads, (SHARED / name).read_text("utf-8").splitlines())), ITEMS)


def labelled() -> Iterator[Row]:
    if not SHARED.is_dir():
        return
    right = []
    for item in _items("copa.jsonl"):
        steps = [(item["context"], option)[:: 1 if item["kind"] == "effect" else -1] for option in item["options"]]
        found = likelihoods([*((NOTHING, *step) for step in steps), *((NOTHING, step[1]) for step in steps)])
        gains = [(found[NOTHING, *step].logprobs - found[NOTHING, step[1]].logprobs).mean() for step in steps]
        right.append(np.argmax(gains) == item["answer"])
    yield "Gain in likelihood, on Balanced COPA", "Chance: 50%", "", _share(right)
    items = _items("socialiqa_feelings.jsonl")
    pairs = [(item["context"], f"{item['question']} {option}") for item in items for option in item["options"]]
    support = np.array([found.entailment - found.contradiction for found in infer(pairs, CAREFUL, quick=True)])
    right = list(support.reshape(-1, 3).argmax(axis=1) == [item["answer"] for item in items])
    yield "Entailment, on Social IQa's feelings", "Chance: 33%", "", _share(right)


PARTS = {
    "speed": speed,
    "untuned": lambda: _worlds(untuned(), "untuned"),
    "writers": writers,
    "tricks": tricks,
    "optimised": optimised,
    "labelled": labelled,
    "tuned": lambda: _worlds(tuning(), "tuned"),
}


def measure() -> list[dict[str, str]]:
    rows = (row for name, part in PARTS.items() if name != "tuned" for row in part())
    return [dict(zip(("what", "against", "target", "measured"), row, strict=True)) for row in rows]


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        for line in PARTS[part]():
            print(" | ".join(line), flush=True)
