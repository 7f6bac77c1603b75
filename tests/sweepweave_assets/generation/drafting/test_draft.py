import json
import random
import re
import time
from operator import itemgetter
from statistics import fmean
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from branchwork_resources.batches.files import parse_spec
from sweepweave_assets.configs import Config, ConfigSpace, catalog
from sweepweave_assets.configs.config import Shape
from sweepweave_assets.generation.drafting import Draft, conduct, prose
from sweepweave_assets.scoring import mechanics
from sweepweave_assets.scoring.rubric import score_world
from sweepweave_assets.storyworld import rehearse, schema_problems, world_from
from sweepweave_assets.storyworld.balance import last_choice_predicts_ending
from tests.tools import engine_check
from tests.tools.form_server import fill_draft


def config_of(**keys):
    return next(parse_spec(ConfigSpace, {"encounters": 12, "characters": 3} | keys, source="test").draw(1, 0, "draft"))


CONFIG = config_of()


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


def written(config, pick):
    """A draft whose menus, which are all that can move its mechanics, are answered by `pick`."""
    draft = Draft(config)
    while steps := draft.pending():
        for step in steps:
            values = {f.label: pick(f.pattern.choices) if f.pattern.choices else "Words." for f in step.form.fields}
            names = {label: f"Name{n}" for n, label in enumerate(values) if label.startswith("First name")}
            draft.replies[step.id] = step.form.write(values | names)
    return draft


def nodes(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(part)


def pointers(script):
    return {(n["character"], *n["keyring"]) for n in nodes(script) if "keyring" in n}


def texts(file):
    return [node["value"] for node in nodes(file) if node.get("pointer_type") == "String Constant"]


@pytest.mark.parametrize("density", [None, "full"])
@pytest.mark.parametrize("shape", get_args(Shape))
@settings(max_examples=12)
@given(data=st.data())
def test_every_shape_and_density_compiles_to_a_sound_world_with_full_mechanical_marks(shape, density, data):
    config = data.draw(configs(shape, density))
    # A model whose likeliest token always wins takes one word from every menu.
    pick = data.draw(st.sampled_from([random.Random(config.seed).choice, min]))
    file = written(config, pick).compile()
    assert not list(engine_check.problems(file))
    assert not schema_problems(file)
    sizes = [len(file[part]) for part in ("characters", "encounters", "spools")]
    assert sizes == [config.characters, config.encounters, config.spools]

    played = rehearse(world_from(file), 2048)
    assert not (played.lockouts or played.endless or played.ran_out or played.never_started)
    assert all(played.reached) and all(played.fired)
    losses = mechanics.structure(played, config) + mechanics.effect_diversity(played)
    losses += mechanics.secret_paths(played) + mechanics.multiple_endings(played)
    assert not [loss for loss in losses if loss.share > 1e-9]

    options = [option for encounter in file["encounters"] for option in encounter["options"]]
    reactions = [reaction for option in options for reaction in option["reactions"]]
    effects = [e for reaction in reactions for e in reaction["after_effects"] if isinstance(e["Set"], dict)]
    read = pointers([v for node in nodes(file) for key, v in node.items() if key.endswith("ability_script")])
    assert pointers([effect["Set"] for effect in effects]) <= read
    if config.options:
        assert {len(encounter["options"]) for encounter in file["encounters"]} == {0, config.options}
    if density == "full":
        assert len(options) / sum(bool(encounter["options"]) for encounter in file["encounters"]) >= 3.2
        assert len(reactions) / len(options) >= 2.5
        assert len(effects) / len(reactions) >= 4.5
        assert fmean(len(pointers(reaction["desirability_script"])) for reaction in reactions) >= 1.6
        assert {3, 4} <= {len(p) for p in pointers([reaction["desirability_script"] for reaction in reactions])}


@pytest.mark.parametrize("shape", get_args(Shape))
@pytest.mark.parametrize("encounters", [10, 12])
@pytest.mark.parametrize("pick", [min, itemgetter(0)], ids=["one word", "like with like"])
def test_the_last_choice_alone_does_not_fix_the_ending(shape, encounters, pick):
    world = world_from(written(config_of(shape=shape, encounters=encounters, properties=4), pick).compile())
    assert rehearse(world).mean_choices >= 5
    assert last_choice_predicts_ending(world) < 0.7


def test_a_secret_ending_is_rare_and_only_for_those_who_took_the_hidden_option():
    draft = fill_draft(Draft(config_of(shape="braid")))
    secret = next(scene for scene in draft.scenes if scene.needs)
    world = world_from(draft.compile())
    hidden = {r.index for option in world.options if option.id == secret.needs for r in option.reactions}
    paths = [p for p in rehearse(world, 2000, paths=True).paths if world.encounters[p[-1]].id == secret.id]
    assert 0 < len(paths) < 300
    assert all(hidden & set(path[1::2]) for path in paths)


def test_an_axis_counts_up_towards_its_second_word():
    draft = fill_draft(Draft(config_of(axes=["Bad_Good", "Timid_Bold"], properties=2)))
    step = draft.step("scene_1_o1_r1")
    mood, axis = step.form.fields[1].label, step.axis
    for word, sign in zip(axis.lower().split("_"), (-1, 1), strict=True):
        reply = step.form.write(step.form.read(draft.replies[step.id]) | {mood: word})
        file = Draft(draft.config, replies=draft.replies | {step.id: reply}).compile()
        effect = file["encounters"][0]["options"][0]["reactions"][0]["after_effects"][0]
        assert effect["Set"]["keyring"] == [axis]
        assert effect["to"]["operands"][1]["value"] * sign > 0


def test_the_file_reads_naturally_to_an_author():
    cast = [{"name": "Émile", "role": "un meunier"}, {"name": "Łucja"}]
    file = fill_draft(Draft(config_of(cast=cast, language="French", spools=3))).compile()
    opening, *_, ending = (encounter["text_script"]["value"] for encounter in file["encounters"])
    assert opening.startswith("Vous êtes Émile, un meunier.\n\n") and ending.endswith("\n\nFin")
    assert [spool["spool_name"] for spool in file["spools"]] == ["Acte 1", "Acte 2", "Acte 3"]
    assert file["language"] == "fr" and 0 <= time.time() - file["creation_time"] < 2 * 86400
    assert {node["coefficient"] for node in nodes(file) if "coefficient" in node} == {1}


def test_a_step_sees_the_plan_and_its_own_path_and_no_other_branch():
    draft = fill_draft(Draft(config_of(shape="strands", premise="A miller hides a deserter.")))
    climax, other = (scene for scene in draft.scenes if scene.kind == "climax")
    text = {scene.id: draft.step(scene.id).read(draft.replies[scene.id])[1] for scene in draft.scenes}
    prompt = draft.step(climax.id).messages[-1]["content"]
    assert "A miller hides a deserter." in prompt
    assert draft.step("outline").read(draft.replies["outline"]).beats[climax.id] in prompt
    assert text[climax.parent.id] in prompt and text[other.parent.id] not in prompt


def test_every_path_is_asked_for_each_of_the_authors_beats_in_order():
    beats = ["The well fails.", "A stranger (or two?) offers water: at a price.", "The town votes."]
    draft = fill_draft(Draft(config_of(outline=beats, shape="braid")))
    world = world_from(draft.compile())
    for path in rehearse(world, 20, paths=True).paths:
        asked = [draft.step(world.encounters[at].id).messages[-1]["content"].split("\n\n")[-1] for at in path[::2]]
        assert [beat for task in asked for beat in beats if beat in task] == beats
    step = draft.step("scene_1")
    assert step.read(f"{step.form.fields[1].label}: The bucket comes up dry.")[1] == "The bucket comes up dry."
    assert "The well fails." in step.form.fields[1].label


def test_a_batchs_own_templates_and_style_reach_the_prompts():
    style = {"person": "third", "tense": "past", "genre": "pastoral comedy", "notes": "No adverbs.", "words": 120}
    prompts = {"reaction": "{character} answers '{choice}' in rhyme. {default}", "system": "{default} Be {} brief."}
    draft = fill_draft(Draft(config_of(style=style, prompts=prompts)))
    system, scene = (message["content"] for message in draft.step("scene_1").messages)
    assert "No adverbs." in system and system.endswith(" Be {} brief.")
    assert all(asked in scene for asked in ("pastoral comedy", "120 plain words", "third person", "past tense"))
    _, _, (action, _) = draft.step("scene_1").read(draft.replies["scene_1"])
    assert f"answers '{action}' in rhyme." in draft.step("scene_1_o1_r1").messages[-1]["content"]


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


def test_replies_replay_to_the_same_prompts_and_file():
    asked, draft, chance = [], Draft(CONFIG), random.Random(0)
    whole = fill_draft(Draft(CONFIG))
    while steps := draft.pending():
        asked.append(step := chance.choice(steps))
        draft.replies[step.id] = whole.replies[step.id]
    assert {step.id: step for step in whole.steps()} == {step.id: step for step in asked}
    assert Draft(CONFIG, replies=draft.replies).compile() == draft.compile() == whole.compile()


def test_a_draft_written_with_no_grammar_earns_partial_credit():
    whole = fill_draft(Draft(CONFIG), seed=1)
    chatty = {step: "Sure!\n\n" + re.sub(r"(?m)^(.+?):", r"- **\1:**", text) for step, text in whole.replies.items()}
    half = dict(list(chatty.items())[: len(chatty) // 2])
    assert Draft(CONFIG, replies=chatty).compile() == whole.compile()
    drafts = whole, Draft(CONFIG, replies=half), Draft(CONFIG, replies={"premise": "I cannot."})
    full, partial, nothing = (score_world(json.dumps(draft.compile()), CONFIG).score for draft in drafts)
    assert full > 5 and full > partial > nothing


@pytest.mark.parametrize("names", [("Ann", "Ann Marie", "O'Neil (Jr.)"), ("李明", "#7", "*R2-D2_")])
def test_a_given_cast_keeps_its_names_pronouns_and_lines(names):
    draft = fill_draft(Draft(config_of(cast=[{"name": name, "role": "a sailor", "pronoun": "xe"} for name in names])))
    file = draft.compile()
    assert [(character["name"], character["pronoun"]) for character in file["characters"]] == [(n, "xe") for n in names]
    assert len(file["encounters"]) == 12 and all(texts(file))
    assert all(len(r["after_effects"]) >= 3 for e in file["encounters"] for o in e["options"] for r in o["reactions"])


@pytest.mark.parametrize(
    ("keys", "told", "shown"),
    [
        ({}, "Ann falls.", 'Ann falls. Bo says, "Run."'),
        ({"style": {"tense": "past"}}, "Bo saw it. Ann fell.", 'Bo saw it. Ann fell. Bo said, "Run."'),
        ({}, "Ann falls. Bo turns.", 'Ann falls. Bo turns. "Run."'),
        ({}, 'Bo says, "Look.', 'Bo says, "Look. Run."'),
        ({}, 'You say, "Look.“', 'You say, "Look." Bo says, "Run."'),
        ({}, 'You say, "Look."', 'You say, "Look." Bo says, "Run."'),
        ({"language": "fr"}, "Ann tombe.", 'Ann tombe. Bo: "Run."'),
    ],
)
def test_it_is_always_clear_who_speaks(keys, told, shown):
    step = fill_draft(Draft(config_of(cast=["Ann", "Bo"], **keys))).step("scene_1_o1_r1")
    result, _, answer = (field.label for field in step.form.fields)
    assert step.read(f'{result}: {told}\n{answer}: "Run."')[0] == shown


def test_a_scene_does_not_open_with_a_pronoun_that_only_its_label_explains():
    step = fill_draft(Draft(config_of(cast=["Ann", {"name": "Bo", "pronoun": "she"}]))).step("scene_1")
    assert step.read('What Bo does: She sits.\nWhat Bo says to you: "Go."')[1] == 'Bo sits. "Go."'


def test_a_speech_is_only_speech():
    assert prose.speech(1, 3, "en").matches('"Go. It\'s late, Dr. Roth!"')
    assert prose.speech(1, 3, "fr").matches("« Tu mens ! »")
    assert not any(map(prose.speech(1, 3, "en").matches, ['"Go." You go.', "Go.", '"Go. »']))


@pytest.mark.parametrize(
    ("style", "line"),
    [
        ({}, "Mott helps you load"),
        ({"person": "first", "tense": "past"}, "Mott helped me load"),
        ({"person": "third"}, "Mott helps Ines load"),
    ],
)
def test_the_example_is_told_as_the_story_must_be(style, line):
    steps = fill_draft(Draft(config_of(style=style))).steps()
    shown = {step.id: " ".join(message["content"] for message in step.messages[1:-1]) for step in steps}
    assert line in shown["scene_1"] and len(set(shown.values())) == 3
    assert not any(set(text) & set("<>[]|") for text in shown.values())


@pytest.mark.parametrize(
    "keys", [{"language": "fr"}, {"style": {"notes": "Be florid."}}, {"prompts": {"scene": "Go."}}]
)
def test_a_batch_with_a_style_of_its_own_is_shown_no_example(keys):
    assert {len(step.messages) for step in fill_draft(Draft(config_of(**keys))).steps()} == {2}


def test_a_word_of_the_example_is_a_slip_unless_it_is_the_storys_own():
    for premise, slips in [("A miller hides.", ["It borrows from the example: dairy."]), ("A dairy burns.", [])]:
        step = fill_draft(Draft(config_of(premise=premise))).step("scene_1_o1_r1")
        assert step.slips(f"{step.form.fields[0].label}: You run to the dairy.") == slips


def test_each_scene_is_planned_as_a_trial_of_its_own_axis():
    assert all(len(conduct.trials(axis)) == 3 and "(" in conduct.glossed(axis, 1) for axis in catalog.AXES)
    config = config_of(axes=["Honest_Deceitful", "Bad_Good", "Calm_Anxious"], properties=3, cast=["Ann", "Bo"])
    step = fill_draft(Draft(config)).step("outline")
    for scene, deeds in step.dilemmas.items():
        trials = conduct.trials("Honest_Deceitful") if "(tell a lie)" in "".join(deeds) else ["forces you to be bad"]
        assert any(trial.replace("the hero", "you") in step.beats[scene] for trial in trials)
