import pytest

from branchwork_resources.models.language import Reply
from sweepweave_assets.batch.training import Training
from sweepweave_assets.generation.revision import SLIP, appraise
from sweepweave_assets.training.plans import plan_excerpts
from sweepweave_assets.training.reward import reward
from sweepweave_assets.training.steps import steps_of
from sweepweave_assets.training.worlds import read_worlds, split_worlds
from tests.sweepweave_assets.training.drafted import store_drafts
from tests.tools.clients import tables


@pytest.fixture
def tasks():
    store_drafts("one", [5.5, 5.5])
    [world] = read_worlds(tables, split_worlds(tables, Training(batches="one")).training)
    return {step.id: step for step in steps_of(world)}


def saying(task, text, label=None):
    form = task.request.form
    return Reply(form.write(form.read(task.reply) | {label or form.fields[0].label: text}))


def test_the_reward_is_the_readers_mark_and_a_reply_that_is_cut_off_earns_nothing(tasks):
    task = tasks["scene_1_o1_r1"]
    new = saying(task, "The rope parts. A gull takes it.")
    same, other, cut = reward([task] * 3, [Reply(task.reply), new, Reply(new.text, "truncated", "it was cut off")])
    before, after = (found.mark for found in appraise([(task.step, task.reply), (task.step, new.text)]))
    assert (same["reward"], same["gain"]) == (before, 0)
    assert (other["reward"], other["gain"]) == (after, after - before) and before != after
    assert cut["reward"] == 0 and cut.keys() == same.keys()


def test_openings_and_phrases_cost_across_groups_and_not_within_one(tasks):
    one, other = tasks["scene_1_o1_r1"], tasks["scene_2_o1_r1"]
    hero, ally = one.step.context.cast
    borrowed = " ".join(one.step.context.premise.split()[:6]).strip('".')
    cases = [
        (one, "As you turn, rain falls. Nothing burns.", 0.25),
        (one, f"Ice cracks. Then {hero}'s eyes widen greatly.", 0.25),
        (one, f"Owls call. {borrowed}.", 0),
        (one, "Owls call twice. Nobody answers them.", 0),
        (other, "As you wait, dogs bark. Bells ring.", 0.25),
        (other, f"Wheels stop. Then {ally}'s eyes widen.", 0.25),
        (other, f"Smoke rises. {borrowed}.", 0),
        (other, "Salt spills. It stays there.", 0),
    ]
    replies = [Reply(f"{task.request.form.fields[0].label}: {text}") for task, text, _ in cases]
    found = reward([task for task, *_ in cases], replies)
    assert [row["habit_cost"] for row in found] == [cost for *_, cost in cases]
    assert found[0]["reward"] == 0.75 * found[0]["mark"]


def test_a_plan_is_read_as_the_story_in_brief(tasks):
    premise, outline = tasks["premise"], tasks["outline"]
    beats = outline.step.read(outline.reply).beats
    *_, ending = plan_excerpts(outline.world, outline.step, outline.reply)
    assert (ending.text, ending.before) == (beats["ending_5"], (beats["scene_1"], beats["scene_2"], beats["scene_3"]))
    stuck = saying(outline, beats["scene_1"], outline.step.beats["ending_5"])
    twisted = saying(premise, "The mayor sank the ferry.", premise.step.plot["truth"])
    kept, repeated, changed = reward([outline, outline, premise], [Reply(outline.reply), stuck, twisted])
    assert repeated["mark"] == pytest.approx(SLIP * kept["mark"], abs=0.05) and repeated["flawed_share"] == 1
    assert changed["gain"] != 0
