import json
import random
from copy import deepcopy

import pytest

from sweepweave_assets.story import Draft, Story, written_steps
from sweepweave_assets.story.graph import is_strong
from sweepweave_assets.storyworld import play
from tests.sweepweave_assets.story.stories import assert_sound, config_of, written
from tests.tools.form_server import fill_form

CONFIG = config_of(encounters=6)


def option(*reactions, needs=()):
    made = [{"when": when, "outcome": "It is done.", "sets": sets, "next": then} for when, sets, then in reactions]
    return {"deed": "Do it.", "needs": list(needs), "reactions": made}


def scene(name, *options, variants=()):
    return {"id": name, "event": f"The {name}.", "variants": list(variants), "options": list(options)}


GRAPH = {
    "facts": [{"id": name, "statement": f"You have: the {name}."} for name in ("bottle", "check", "deed", "idle")],
    "scenes": [
        scene("cellar", option(([], ["bottle", "idle"], "office")), option(([], [], "office"))),
        scene("inquest", option((["check"], [], "free"), ([], [], "held")), option(([], [], "free"), needs=["bottle"])),
        scene("office", option(([], ["check"], "lid")), option(([], [], "inquest")), variants=[["not bottle"]]),
        scene("lid", option(([], ["deed"], "inquest")), option((["not check"], [], "held"), ([], [], "inquest"))),
        scene("free", variants=[["deed", "bottle"], ["not deed"]]),
        scene("held", variants=[["deed"]]),
    ],
}


def planned(graph, config=CONFIG, pick=min):
    draft = Draft(config, strong=True)
    draft.replies["premise"] = fill_form(draft.step("premise").form, random.Random(0))
    draft.replies["graph"] = json.dumps(graph)
    return written(draft, pick)


def test_a_strong_writers_own_graph_is_played_as_planned_less_what_cannot_happen():
    draft = planned(GRAPH)
    story, world = draft.story, assert_sound(draft.compile()).world
    assert [fact.text for fact in story.facts.values()] == [f"You have, the {n}" for n in ("bottle", "check", "deed")]
    assert [len(option.reactions) for option in story.scene("scene_3").options] == [1, 1]
    free = next(scene for scene in story.scenes if len(scene.variants) == 2)
    assert play(world, [0, 0, 0, 0]).encounter.text.split("\n\n") == [free.text, free.variants[0].text, "The End"]
    assert play(world, [1, 1, 0]).encounter.title != free.title
    asked = draft.step("scene_3").messages
    assert len(asked) == 2 and "True now: You have, the check.\nNot true: You have, the deed." in asked[1]["content"]
    rendered = written_steps(Story.from_json(story.to_json()))
    assert [step.messages for step, _ in rendered] == [step.messages for step in draft.steps()]
    assert json.loads(rendered[1][1]) == GRAPH


@pytest.mark.parametrize(
    "damage",
    [
        lambda scenes: scenes[3]["options"][0]["reactions"][0].update(next="office"),
        lambda scenes: scenes[3]["options"][0]["reactions"][0].update(next="attic"),
        lambda scenes: scenes[1]["options"][0].update(needs=["deed"]),
        lambda scenes: scenes[2].update(variants=[["ghost"]]),
        lambda scenes: scenes[4].update(variants=[]) or scenes[5].update(variants=[]),
        lambda scenes: scenes[0].pop("event"),
    ],
    ids=["loop", "no such scene", "lock", "no such fact", "too few facts", "wrong form"],
)
def test_the_compiler_wires_a_story_whose_graph_is_unsound(damage):
    damage((graph := deepcopy(GRAPH))["scenes"])
    draft = planned(graph)
    assert draft.order()[:3] == ["premise", "graph", "outline"] and not draft.story.graph
    assert_sound(draft.compile())


def test_random_graphs_compile_to_sound_worlds():
    chance, facts, kept = random.Random(0), list("abcde"), 0

    def condition(most):
        return [chance.choice(["", "not "]) + fact for fact in chance.sample(facts, chance.randint(0, most))]

    def options(at):
        def reactions():
            targets = [str(chance.randint(at + 1, min(at + 2, 7)) if at < 4 else chance.randint(5, 7)) for _ in "12"]
            return [(condition(2), chance.sample(facts, 1), target) for target in targets]

        return [option(*reactions()), option(*reactions()), option(*reactions(), needs=condition(1))] if at < 5 else []

    for _ in range(20):
        scenes = [scene(str(at), *options(at), variants=[condition(2), condition(1)]) for at in range(8)]
        graph = {"facts": [{"id": fact, "statement": fact} for fact in facts], "scenes": scenes}
        draft = planned(graph, config_of(encounters=8), chance.choice)
        kept += bool(draft.story.graph)
        assert_sound(draft.compile(), 4096)
    assert kept > 10


@pytest.mark.parametrize(
    ("keys", "strong", "second"),
    [
        ({}, False, "outline"),
        ({}, True, "graph"),
        ({"planner": "writer"}, False, "graph"),
        ({"planner": "compiler"}, True, "outline"),
        ({"outline": ["A well fails."]}, True, "outline"),
    ],
)
def test_who_plans_the_graph(keys, strong, second):
    assert [step.id for step in Draft(config_of(**keys), replies={"premise": ""}, strong=strong).pending()] == [second]


def test_a_model_is_strong_by_its_size_or_else_its_family():
    strong = ["meta-llama/Llama-3.3-70B-Instruct", "Qwen3-235B-A22B", "gpt-5", "anthropic/claude-opus-4", "qwen3:32b"]
    small = ["ibm-granite/granite-3.3-8b-instruct", "SmolLM2-135M", "DeepSeek-R1-Distill-Qwen-1.5B", "local-model"]
    strong, small = [*strong, "/models/1b/tales-70b/"], [*small, "/home/claude/70b/tales"]
    strong += ["/cache/hub/models--org--Name-70B/snapshots/abc", "~/hub/models--deepseek-ai--DeepSeek-V3/snapshots/1"]
    small += ["/70b/hub/models--org--Name-8B/snapshots/abc", "./70b/tales"]
    assert all(map(is_strong, strong)) and not any(map(is_strong, small))


def test_where_branches_rejoin_the_writer_is_told_who_has_seen_what_and_its_notes_are_not_shown():
    draft = planned(GRAPH)
    rejoined = draft.story.scene("scene_4")
    told = "This is scene_4. Every player who is here has seen scene_1, scene_2. Only some have seen scene_3."
    assert told in draft.step(rejoined.id).messages[-1]["content"]
    assert rejoined.notes and rejoined.notes not in json.dumps(draft.compile())
