"""The paths along which the judge reads a world."""

import pytest

from benchmarks.labelling import data
from sweepweave_assets.scoring import questions
from sweepweave_assets.scoring.excerpts import RUNS, Excerpt, Step, excerpts_of, without_copies
from sweepweave_assets.scoring.passages import plain, told
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.storyworld import parse_world, rehearse
from tests.tools.judges import scripted_judge

CLONED = next(world for world in data.load() if world.name == "granite-8b-4")
"""A world with clones that only an early choice leads to."""


@pytest.fixture(scope="module")
def played():
    return rehearse(parse_world(CLONED.text), RUNS, paths=True)


def test_every_passage_that_play_reaches_follows_a_path_that_a_player_can_take(played):
    world = played.world
    texts = [[told(scene) for scene in world.encounters], [plain(reaction.text) for reaction in world.reactions]]
    ids = [[part.id for part in parts] for parts in (world.encounters, world.reactions)]
    possible = {
        (ids[place % 2][index], *(texts[earlier % 2][path[earlier]] for earlier in range(place)))
        for path in set(map(tuple, played.paths))
        for place, index in enumerate(path)
    }
    found = [(excerpt.id, *(step.text for step in excerpt.before)) for excerpt in excerpts_of(world, played)]
    assert set(found) <= possible
    assert sorted(name for name, *_ in found) == sorted({name for name, *_ in possible})


def test_a_prefix_cache_leaves_little_more_to_read_than_the_passages_themselves(played):
    kept, _ = without_copies(excerpts_of(played.world, played))
    contexts = [questions.about(excerpt, "Why?").context.split("\n\n") for excerpt in kept]
    beginnings = {tuple(parts[: place + 1]) for parts in contexts for place in range(len(parts))}
    read = sum(len(parts[-1]) for parts in beginnings)
    assert read < 1.5 * sum(len(excerpt.choice + excerpt.text) for excerpt in kept)


def test_of_a_near_copy_after_a_detour_only_the_new_paragraph_is_judged_and_both_scores_count():
    path = (Step("", "A dock."), Step("Pay.", "You pay.", ("You paid",)), Step("", "A deck."), Step("Sit.", "You sit."))
    first = Excerpt("end", "ending", "The ferry lands at last, and you step ashore.")
    clone = Excerpt("end__2", "ending", f"{first.text}\nYou are poor.", before=path, detour=2)
    kept, places = without_copies([first, clone])
    context = questions.about(kept[1], "Why?").context
    assert context.endswith("[3] You are poor.") and sorted(places["end__2"]) == [0, 1]
    assert all(shown in context for shown in ("You pay.", "You paid", "Sit.")) and "A deck." not in context


def test_every_clone_gets_a_score():
    with Scorer(scripted_judge()) as scorer:
        verdict = scorer.score_world(CLONED.text)
    assert verdict.accepted and verdict.passages.keys() >= CLONED.labels.keys()
