import pytest

from branchwork_resources.models.language import Reply
from sweepweave_assets.batch.training import Training
from sweepweave_assets.generation.appraisal import VIOLATION, candidate
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.training.reward import Wording, habit_costs, reward
from sweepweave_assets.training.steps import steps_of
from sweepweave_assets.training.worlds import read_worlds, split_worlds
from tests.sweepweave_assets.training.drafted import store_drafts
from tests.tools.clients import tables
from tests.tools.judges import answering, last_passage, scripted_judge


@pytest.fixture
def tasks():
    store_drafts("one", [5.5, 5.5])
    [world] = read_worlds(tables, split_worlds(tables, Training(batches="one")).training)
    return {step.id: step for step in steps_of(world)}


@pytest.fixture
def scorer():
    def judge(chat):
        passage, _ = last_passage(chat)
        return answering(0.9 if "walrus" in passage else 0.01)

    with Scorer(scripted_judge(judge)) as scorer:
        yield scorer


def saying(task, label, text):
    form = task.request.form
    whole = next(field.label for field in form.fields if field.label.startswith(label))
    return Reply(form.write(form.read(task.reply) | {whole: text}))


def test_the_reward_falls_with_a_flaw_in_any_passage_and_a_reply_that_is_cut_off_earns_nothing(tasks, scorer):
    task = tasks["scene_2"]
    labels = [field.label for field in task.request.form.fields if field.label.startswith(("Scene", "Result"))]
    flawed = [saying(task, label, "A walrus takes the rope away.") for label in labels]
    replies = [Reply(task.reply), Reply(task.reply, "truncated", "it was cut off"), *flawed]
    same, cut, *others = reward(scorer, [task] * len(replies), replies)
    assert same["gain"] == 0 and same["reward"] == same["mark"] > 0
    assert len(others) == len(labels) > 2 and all(other["gain"] < 0 and other["flawed_share"] for other in others)
    assert same["judge_tokens"] > cut["judge_tokens"] == 0
    assert cut["reward"] == 0 and cut.keys() == same.keys()


def test_a_reply_is_read_after_the_story_that_leads_to_it(tasks):
    task = tasks["ending_4"]
    story, read = task.step.story, candidate(task.step, task.reply)
    assert [excerpt.id for excerpt in read.excerpts] == ["ending_4", "ending_4__2"]
    assert story.scenes[0].text in read.excerpts[0].before[0].text
    assert all(
        story.facts[name].text in excerpt.facts for name, excerpt in zip(("2a", "2b"), read.excerpts, strict=True)
    )


def test_openings_and_phrases_cost_across_groups_and_not_within_one():
    stock, plain = Wording(phrases=frozenset({("NAME", "eyes", "widen", "in")})), Wording(("owls", "call"))
    wordings = [Wording(("as", "you")), stock, plain, plain, Wording(("as", "you")), stock, Wording(), Wording()]
    assert habit_costs("aaaabbbb", wordings) == [0.125, 0.125, 0, 0, 0.125, 0.125, 0, 0]


def test_a_phrase_that_two_scenes_share_costs_both_a_part_of_their_score(tasks, scorer):
    pair, phrase = [tasks["scene_2"], tasks["scene_3"]], "Her eyes widen in alarm."
    replies = [Reply(f"Scene: {start} {phrase}") for start in ("Owls call.", "Salt spills.")]
    assert [row["habit_cost"] for row in reward(scorer, pair, replies)] == [0.5, 0.5]
    assert [row["habit_cost"] for row in reward(scorer, pair, [replies[0], Reply("Scene: Salt spills.")])] == [0, 0]


def test_a_plan_is_read_as_the_story_in_brief(tasks, scorer):
    premise, outline = tasks["premise"], tasks["outline"]
    events = [event.text for event in outline.step.story.events]
    *_, last = candidate(outline.step, outline.reply).excerpts
    assert [*(step.text for step in last.before), last.text] == events
    stuck, twisted = (
        saying(outline, "Event 3", events[0]),
        saying(premise, "Secret", "A walrus sank the ferry."),
    )
    kept, repeated, changed = reward(scorer, [outline, outline, premise], [Reply(outline.reply), stuck, twisted])
    assert repeated["mark"] <= VIOLATION * kept["mark"] and repeated["flawed_share"] == 1
    assert changed["gain"] < 0
