import json
import random
import re
import time
from itertools import product
from statistics import fmean
from typing import get_args

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sweepweave_assets.configs import Config, catalog
from sweepweave_assets.configs.config import Shape
from sweepweave_assets.scoring import mechanics
from sweepweave_assets.scoring.structure import examine
from sweepweave_assets.story import Draft, Story, compile_story, prose, written_steps
from sweepweave_assets.story.arcs import arc_of
from sweepweave_assets.storyworld import play, rehearse, world_from
from sweepweave_assets.storyworld.balance import last_choice_predicts_ending
from sweepweave_assets.storyworld.facts import facts_needed, facts_set, original_id
from tests.sweepweave_assets.story.stories import assert_sound, config_of, written
from tests.tools.form_server import fill_draft

CONFIG = config_of(shape="braid")


@st.composite
def configs(draw, shape, density):
    full = density == "full"
    encounters = draw(st.integers(7 if full else 5, 14) | st.integers(15, 30))
    return Config(
        characters=draw(st.integers(2, 5)),
        encounters=encounters,
        spools=draw(st.integers(2, 5)),
        properties=tuple(draw(st.permutations([*catalog.AXES[:5], "Bad_Good"]))[: draw(st.integers(2, 6))]),
        themes=("mutiny",),
        setting="a ship",
        seed=draw(st.integers(0, 2**31 - 1)),
        outline=tuple(f"Beat {n}." for n in range(draw(st.just(0) | st.integers(0, min(12, encounters - 2))))),
        density=density,
        options=draw(st.none() | st.integers(4 if full else 2, 5)),
        shape=shape,
    )


def nodes(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(part)


def pointers(script):
    return {(n["character"], *n["keyring"]) for n in nodes(script) if "keyring" in n}


def texts(file):
    return [node["value"] for node in nodes(file) if node.get("pointer_type") == "String Constant"]


def prompt(draft, step_id):
    return draft.step(step_id).messages[-1]["content"]


@pytest.mark.parametrize("density", [None, "full"])
@pytest.mark.parametrize("shape", get_args(Shape))
@settings(max_examples=8, phases=[Phase.generate])
@given(data=st.data())
def test_every_shape_and_density_compiles_to_a_sound_world_in_which_facts_matter(shape, density, data):
    config = data.draw(configs(shape, density))
    # A model whose likeliest token always wins takes one word from every menu.
    pick = data.draw(st.sampled_from([random.Random(config.seed).choice, min]))
    draft = written(Draft(config), pick)
    file = draft.compile()
    # With five options a scene, a reaction that needs three earlier choices happens once in thousands of plays.
    played = assert_sound(file, 16384 if config.options == 5 else 2048)
    world, scenes = played.world, draft.story.scenes
    sizes = [len(world.characters), len({original_id(e.id) for e in world.encounters}), len(world.spools)]
    assert sizes == [config.characters, config.encounters, config.spools]
    assert len(draft.replies) == config.encounters + 2

    before_the_climax = {r.id for s in scenes for r in s.reactions if draft.story.scene(r.to[0]).options}
    assert len({fact for r in world.reactions if r.id in before_the_climax for fact in facts_set(world, r)}) >= 3
    losses = mechanics.structure(played, config) + mechanics.secret_paths(played) + mechanics.multiple_endings(played)
    assert not [loss for loss in losses if loss.share > 1e-9]
    if pick is not min:
        assert sum(loss.share for loss in mechanics.effect_diversity(played)) < 0.1

    if config.options:
        assert {len(scene.options) for scene in scenes} == {0, config.options}
    if density == "full":
        options = [option for encounter in file["encounters"] for option in encounter["options"]]
        reactions = [reaction for option in options for reaction in option["reactions"]]
        effects = [e for reaction in reactions for e in reaction["after_effects"] if isinstance(e["Set"], dict)]
        assert len(options) / sum(bool(scene.options) for scene in scenes) >= 3.2
        assert len(reactions) / len(options) >= 2.5
        assert len(effects) / len(reactions) >= 4.5


@pytest.mark.parametrize("shape", get_args(Shape))
def test_at_full_density_reactions_weigh_opinions_and_beliefs(shape):
    file = fill_draft(Draft(config_of(shape=shape, density="full"))).compile()
    scripts = [r["desirability_script"] for e in file["encounters"] for o in e["options"] for r in o["reactions"]]
    assert fmean(len(pointers(script)) for script in scripts) >= 1.6
    assert {3, 4} <= {len(pointer) for pointer in pointers(scripts)}


@pytest.mark.parametrize("shape", get_args(Shape))
@pytest.mark.parametrize("encounters", [10, 12])
def test_the_last_choice_alone_does_not_fix_the_ending(shape, encounters):
    world = world_from(written(Draft(config_of(shape=shape, encounters=encounters))).compile())
    assert rehearse(world).mean_choices >= 5
    assert last_choice_predicts_ending(world) < 0.7


def test_a_player_sees_a_variant_only_after_the_deed_that_it_recalls():
    story = written(Draft(CONFIG)).story
    world, seen = world_from(compile_story(story)), set()
    for path in rehearse(world, 200, paths=True).paths:
        facts = set()
        for place, index in enumerate(path):
            if place % 2:
                assert all(
                    (fact in facts) == wanted for fact, wanted in facts_needed(world, world.reactions[index]).items()
                )
                facts.update(facts_set(world, world.reactions[index]))
                continue
            for variant in story.scene(original_id(world.encounters[index].id)).variants:
                due = all(story.facts[fact].text in facts for fact in variant.needs)
                assert (variant.text in world.encounters[index].text) == due
                seen.add((variant.id, due))
    assert len(seen) == 2 * sum(len(scene.variants) for scene in story.scenes) > 0


def test_a_secret_ending_is_rare_and_only_for_those_who_took_the_hidden_option():
    draft = fill_draft(Draft(CONFIG))
    [hidden] = [option for scene in draft.story.scenes for option in scene.options if option.hidden]
    world = world_from(draft.compile())
    paths = [
        p for p in rehearse(world, 2000, paths=True).paths if [world.encounters[p[-1]].id] == hidden.reactions[0].to
    ]
    assert hidden.needs and hidden.threshold and 0 < len(paths) < 300
    assert {original_id(world.reactions[path[-2]].id) for path in paths} == {hidden.reactions[0].id}


@pytest.mark.parametrize(("word", "sign"), [("bad", -1), ("good", 1)])
def test_a_deed_moves_the_trait_that_its_writer_named_in_the_player_and_in_those_present(word, sign):
    draft = fill_draft(Draft(config_of(axes=["Bad_Good", "Timid_Bold"], properties=2, cast=["Ann", "Bo", "Cy"])))
    form = draft.step("scene_1").form
    trait = "Trait 1 (one of bad, good, timid, bold)"
    reply = form.write(form.read(draft.replies["scene_1"]) | {trait: word, "Scene": "Cy sits down."})
    file = Draft(draft.config, replies=draft.replies | {"scene_1": reply}).compile()
    nature, opinion, _ = file["encounters"][0]["options"][0]["reactions"][0]["after_effects"]
    assert pointers([nature["Set"], opinion["Set"]]) == {("player", "Bad_Good"), ("char_2", "pBad_Good", "player")}
    assert all(effect["to"]["operands"][1]["value"] * sign > 0 for effect in (nature, opinion))


def test_a_file_can_be_given_a_fixed_date(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "864005")
    assert fill_draft(Draft(config_of(encounters=5))).compile()["creation_time"] == 864000


def test_the_file_reads_naturally_to_an_author(monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    cast = [{"name": "Émile", "role": "un meunier"}, {"name": "Łucja"}]
    file = fill_draft(Draft(config_of(cast=cast, language="French", spools=3))).compile()
    opening, *_, ending = (encounter["text_script"]["value"] for encounter in file["encounters"])
    assert opening.startswith("Vous êtes Émile, un meunier.\n\n") and ending.endswith("\n\nFin")
    assert [spool["spool_name"] for spool in file["spools"]] == ["Acte 1", "Acte 2", "Acte 3"]
    assert file["language"] == "fr" and 0 <= time.time() - file["creation_time"] < 2 * 86400
    assert {node["coefficient"] for node in nodes(file) if "coefficient" in node} == {1}


def passages_quoted_and_read(draft):
    """Return, by scene, the passages that its prompt quotes and those that every player has read on arrival."""
    story, world = draft.story, world_from(draft.compile())
    # Which of two reactions a threshold will pick is not known when a prompt is made.
    unknown = {r.id for s in story.scenes for o in s.options if o.trait_reaction for r in o.reactions}
    texts = {part.id: part.text for s in story.scenes for part in (s, *s.reactions) if part.id not in unknown}
    read = {}
    for path in rehearse(world, 1000, paths=True).paths:
        names = [original_id((world.reactions if n % 2 else world.encounters)[at].id) for n, at in enumerate(path)]
        for place in range(0, len(names), 2):
            read[names[place]] = read.get(names[place], set(texts)) & set(names[:place])
    # The ways into a scene are listed as alternatives.
    certain = {name: prompt(draft, name).partition("one of these")[0] for name in read}
    return {name: {part for part, text in texts.items() if text in certain[name]} for name in read}, read


@pytest.mark.parametrize("shape", get_args(Shape))
def test_a_strong_writer_sees_the_secret_the_plot_and_the_passages_that_every_arrival_has_read(shape):
    draft = written(Draft(config_of(shape=shape), strong=True))
    quoted, read = passages_quoted_and_read(draft)
    assert quoted == read
    plan = [draft.story.secret, *(event.text for event in draft.story.events)]
    assert all(line in prompt(draft, name) for name in read for line in plan)


@pytest.mark.parametrize("shape", get_args(Shape))
def test_a_small_writer_sees_only_the_choice_that_led_here_and_no_secret_before_the_confession(shape):
    draft = written(Draft(config_of(shape=shape)))
    story, (quoted, read) = draft.story, passages_quoted_and_read(draft)
    assert all(quoted[name] <= read[name] and len(quoted[name]) <= 2 for name in read)
    assert all(quoted[scene.id] for scene in story.scenes if scene.event is None)
    for scene in (scene for scene in story.scenes if scene.event is not None):
        asked = prompt(draft, scene.id)
        assert (story.secret in asked) == (scene.event >= len(story.events) - 2)
        assert [event for event in story.events if event.text in asked] == [story.events[scene.event]]


def test_a_small_writers_scenes_are_asked_for_side_by_side():
    whole, waves = written(Draft(config := config_of(shape="braid", encounters=10))), []
    draft = Draft(config)
    while steps := draft.pending():
        waves.append(len(steps))
        draft.replies |= {step.id: whole.replies[step.id] for step in steps}
    assert waves[:3] == [1, 1, 4] and len(waves) <= 5


@pytest.mark.parametrize("shape", ["braid", "pools"])
def test_the_ending_follows_from_the_last_choice_the_clue_and_the_favour(shape):
    story = written(Draft(config_of(shape=shape, encounters=10))).story
    world, arc = world_from(compile_story(story)), arc_of(story.config)
    outcomes = {}
    for favour, clue, last in product((0, 1), repeat=3):
        ending = story.scene(original_id(play(world, [favour, clue, 0, 0, last]).encounter.id))
        outcomes.setdefault((last, favour if last else clue), set()).add(ending.aim)
    keeper = story.events[0].lead
    fates = [{o.fate.format(keeper=keeper, hero="you")} for o in (arc.won, arc.lost, arc.repaid, arc.alone)]
    assert [outcomes[case] for case in product((0, 1), repeat=2)] == fates


def test_the_keeper_is_the_person_whom_the_secret_names_first():
    draft = Draft(config_of(cast=["Ann", "Bo Reed", "Cy"]))
    form = draft.step("premise").form
    secret = "Bo took the key from Cy."
    draft.replies["premise"] = form.write({f.label: secret if "Secret" in f.label else "x" for f in form.fields})
    assert [event.lead for event in draft.story.events[:2]] == ["Bo Reed", "Cy"]


def test_every_path_is_asked_for_each_of_the_authors_beats_in_order():
    beats = ["The well fails.", "A stranger (or two?) offers water: at a price.", "The town votes."]
    draft = fill_draft(Draft(config_of(outline=beats, shape="braid")))
    world = world_from(draft.compile())
    for path in rehearse(world, 20, paths=True).paths:
        asked = [prompt(draft, original_id(world.encounters[at].id)) for at in path[::2]]
        assert [beat for task in asked for beat in beats if f"Tell all of this: {beat}" in task] == beats


def test_a_batchs_own_templates_style_and_rules_reach_the_prompts():
    style = {
        "person": "third",
        "tense": "past",
        "genre": "farce",
        "notes": "No violence.",
        "words": 120,
        "reading_age": 7,
    }
    prompts = {
        "system": "{default} Be {} brief.",
        "scene": "{character} faces {dilemma} after: {beat}. {default}",
        "reaction": "{character} answers {choice} in rhyme.",
        "ending": "End with {character}: {beat}",
    }
    draft = fill_draft(Draft(config_of(style=style, prompts=prompts, cast=["Ann", "Bo"]), rules="No dragons."))
    for step in draft.steps():
        system, asked = (message["content"] for message in step.messages)
        assert all(rule in system for rule in ("No violence.", "No dragons.", "aged 7")) and system.endswith(
            "{} brief."
        )
        assert asked.endswith("No violence.") and "{" not in asked
    scene = prompt(draft, "scene_1")
    assert all(
        asked in scene for asked in ("farce", "120 to 168 words", "third person", "past tense", "Bo faces", "in rhyme")
    )
    assert "End with Bo: " in prompt(draft, draft.order()[-1])


@pytest.mark.parametrize(
    "text",
    [
        'In Łódź, at dawn, Émile waits, shivering, by a small, worn box. "Late again," he says.',
        'Dr. Okafor and Mr. Lee wait. Mrs. Ames does not. Prof. Roth says, "Go."',
        "A 6.8 quake hits at 4.30 sharp. It lasts 1.5 minutes. Nobody moves. Then all do.",
        "« Tu mens ! » dit-elle. Pourquoi ?",
        "李明打开了门。「你来晚了。」",
    ],
)
def test_the_grammar_leaves_sentences_to_the_model(text):
    assert prose.sentences(2, 4).matches(text)


@pytest.mark.parametrize(
    "text", ["He runs" + " and runs" * 40 + ". Yes.", "<b>No.</b> Go.", "[[a|b]]. Go.", "Go. " * 9]
)
def test_the_grammar_stops_markup_and_run_ons(text):
    assert not prose.sentences(2, 4).matches(text)


def asked(steps):
    return {step.id: (step.messages, step.form) for step in steps}


@pytest.mark.parametrize("keys", [{}, {"density": "full"}, {"language": "fr", "cast": ["Ann", "Bo"], "shape": "pools"}])
def test_replies_in_any_order_and_the_stored_story_give_the_same_prompts_and_file(keys):
    config, chance = config_of(**keys), random.Random(0)
    whole, draft, steps = fill_draft(Draft(config, "Tides.")), Draft(config, "Tides."), []
    while pending := draft.pending():
        steps.append(step := chance.choice(pending))
        draft.replies[step.id] = whole.replies[step.id]
    stored = Story.from_json(draft.story.to_json())
    rendered = written_steps(stored)
    assert asked(steps) == asked(whole.steps()) == asked(step for step, _ in rendered)
    replayed = Draft(config, "Tides.", {step.id: reply for step, reply in rendered})
    assert draft.compile() == whole.compile() == compile_story(stored) == replayed.compile()


def test_a_draft_written_with_no_grammar_earns_partial_credit():
    whole = fill_draft(Draft(CONFIG), seed=1)
    chatty = {step: "Sure!\n\n" + re.sub(r"(?m)^(.+?):", r"- **\1:**", text) for step, text in whole.replies.items()}
    half = dict(list(chatty.items())[: len(chatty) // 2])
    assert Draft(CONFIG, replies=chatty).compile() == whole.compile()
    drafts = whole, Draft(CONFIG, replies=half), Draft(CONFIG, replies={"premise": "I cannot."})
    full, partial, nothing = (examine(json.dumps(d.compile()), CONFIG).verdict({}, []).score for d in drafts)
    assert full > partial > nothing


@pytest.mark.parametrize("names", [("Ann", "Ann Marie", "O'Neil (Jr.)"), ("李明", "#7", "*R2-D2_")])
def test_a_given_cast_keeps_its_names_pronouns_and_lines(names):
    draft = fill_draft(Draft(config_of(cast=[{"name": name, "role": "a sailor", "pronoun": "xe"} for name in names])))
    file = draft.compile()
    assert [(character["name"], character["pronoun"]) for character in file["characters"]] == [(n, "xe") for n in names]
    assert all(texts(file))
    assert_sound(file)


@pytest.mark.parametrize(
    ("style", "line"),
    [
        ({}, "who raised you from a child, has lit"),
        ({"person": "first", "tense": "past"}, "who raised me from a child, had lit"),
        ({"person": "third"}, "who raised Ines from a child, has lit"),
    ],
)
def test_the_example_is_told_as_the_story_must_be(style, line):
    steps = fill_draft(Draft(config_of(style=style))).steps()
    shown = {step.id: " ".join(message["content"] for message in step.messages[1:-1]) for step in steps}
    assert line in shown["scene_1"] and len(set(shown.values())) == 4
    assert not any(set(text) & set("<>[]|") for text in shown.values())


@pytest.mark.parametrize("keys", [{"language": "fr"}, {"prompts": {"scene": "Go."}}])
def test_a_batch_with_another_language_or_its_own_prompts_is_shown_no_example(keys):
    assert {len(step.messages) for step in fill_draft(Draft(config_of(**keys))).steps()} == {2}


def test_an_option_that_leads_into_a_speech_is_cut_back_to_its_deed():
    written = ["agree to help, saying,", "Run, and hide", "Shout:"]
    assert list(map(prose.as_option, written)) == ["Agree to help.", "Run, and hide.", "Shout."]


def test_the_traits_are_listed_only_once_the_scene_is_written():
    step = fill_draft(Draft(CONFIG)).step("scene_1")
    listed = ", ".join(step.form.fields[-1].pattern.choices)
    assert listed not in step.messages[-1]["content"]
    assert [field.label for field in step.form.fields if listed in field.label] == [f"Trait 1 (one of {listed})"]


def test_an_arc_fixes_how_its_facts_and_its_proof_start():
    story = fill_draft(Draft(config_of(encounters=10, shape="braid"))).story
    clue, climax = story.scenes[1], next(scene for scene in story.scenes if story.is_climax(scene))
    kept, destroyed = (story.facts[option.reactions[0].sets[0]] for option in clue.options)
    assert kept.text.startswith("You kept ") and destroyed.text.startswith("You destroyed ")
    proven, unproven = climax.options[0].reactions
    assert proven.needs == {kept.id: True} and proven.text.startswith("You take out ")
    assert not unproven.text.startswith("You take out ")
    assert [option.text.split()[0] for option in clue.options] == ["Keep", "Destroy"]
    ending = story.scene(unproven.to[0])
    assert ending.text.startswith("You ") and ending.variants
    assert all(f" that you {story.facts[min(v.needs)].text[4:]}, and " in v.text for v in ending.variants)


@pytest.mark.parametrize(
    "keys", [{}, {"density": "full"}, {"language": "fr"}, {"style": {"person": "third", "words": 30}}]
)
def test_the_mock_writer_keeps_to_every_form(keys):
    draft = fill_draft(Draft(config_of(**keys)))
    assert all(step.form.admits(draft.replies[step.id]) for step in draft.steps())


def test_a_label_inside_a_line_spoils_the_reply():
    draft = fill_draft(Draft(CONFIG))
    step, reply = draft.step("scene_1"), draft.replies["scene_1"]
    assert step.blunders(reply) == []
    stray = reply.replace("Scene: ", "Scene: It rains. Result 2 (otherwise): ")
    assert step.blunders(stray) == ["It has a label in the middle of a line."]


@pytest.mark.parametrize("keys", [{"shape": "braid"}, {"shape": "pools", "density": "full"}, {"planner": "writer"}])
def test_a_writer_that_answers_every_step_with_chatter_gets_an_empty_world(keys):
    draft = Draft(config_of(**keys))
    while steps := draft.pending():
        draft.replies |= {step.id: "I cannot." for step in steps}
    assert draft.compile()["encounters"] == []
