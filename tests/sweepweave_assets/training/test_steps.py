import json
import shutil
from collections import Counter
from pathlib import Path

from branchwork_resources.models.language import Reply
from branchwork_resources.models.language.row import Row
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import locate
from sweepweave_assets.batch.reviews import REVIEWS
from sweepweave_assets.batch.training import Training
from sweepweave_assets.generation.whole_file import whole_file_messages
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld import parse_world
from sweepweave_assets.storyworld.passages import Passages
from sweepweave_assets.training.reward import reward
from sweepweave_assets.training.steps import examples, sample_tasks, steps_of
from sweepweave_assets.training.stored_steps import StoredStep
from sweepweave_assets.training.worlds import read_worlds, split_worlds
from tests.conftest import SMALL_MODEL
from tests.ferry import ferry
from tests.sweepweave_assets.training.drafted import store_drafts
from tests.tools.clients import tables
from tests.tools.stored_batch import judged, store_batch


def training_worlds(batch_id="one"):
    return split_worlds(tables, Training(batches=batch_id)).training


def row_of(world, rows):
    return next(row for row in rows if row["world_id"] == world.world_id)


def test_examples_are_the_prompts_and_replies_of_generation_less_the_example_that_the_teacher_saw():
    rows = store_drafts("one", [5.5, 5.5], background="Salt was money here.")
    [world] = training_worlds()
    lessons = [(e.request.messages, e.completion) for e in examples(tables, [world])]
    assert lessons == [([t["messages"][0], t["messages"][-1]], t["completion"]) for t in row_of(world, rows)["turns"]]
    assert not any(isinstance(step.step, StoredStep) for step in steps_of(next(read_worlds(tables, [world]))))


def test_the_decoder_can_write_an_example_with_the_same_tokens_and_forces_the_same_ones():
    store_drafts("one", [5.5, 5.5])
    vocabulary = Vocabulary.of(locate(SMALL_MODEL))
    for example in list(examples(tables, training_worlds()))[:5]:
        tokens, forced = vocabulary.replay(example.request, example.completion)
        row = Row(example.request, vocabulary, 8192, None)
        while not row.reply:
            row.take(row.next_draw(), (tokens[len(row.tokens) - row.prompt_length], -1.0), None)
        assert (row.reply.token_ids, row.reply.forced) == (tokens, forced)


def test_only_chosen_and_well_marked_turns_are_learnt_and_all_are_rewritten():
    def revised(turns):
        notes = {"scene_1": {"mark": 0.4}, "scene_2": {"flaws": ["contradiction: It does."]}}
        kept = [turn | {"chosen": True, "mark": 0.6} | notes.get(turn["step"], {}) for turn in turns]
        kept[-1]["step"] += "#2"
        return [*kept, turns[-1] | {"chosen": False, "mark": 0.9, "completion": "Ending: Passed over.\n"}]

    rows = store_drafts("one", [5.5, 5.5], change=revised)
    flaws = [{"passage": name, "kind": "contradiction", "reason": ""} for name in ("scene_3_o1", "scene_1_o2_r1")]
    tables[SCORES].replace("one", [row | {"flaws": flaws} for row in tables[SCORES].rows("one")])
    [world] = training_worlds()
    steps = {turn["completion"]: turn["step"] for turn in row_of(world, rows)["turns"]}
    learnt = {steps[example.completion] for example in examples(tables, [world], 0.5)}
    assert set(steps.values()) - learnt == {"scene_1", "scene_2", "scene_3", "scene_1_o2_r1", "ending_5"}
    assert len(sample_tasks(tables, [world], 100, 0)) == len(steps) - 1


def test_a_persons_edit_is_learnt_whatever_the_old_words_were_marked():
    rows = store_drafts("one", [5.5, 5.5], change=lambda turns: [turn | {"mark": 0.1} for turn in turns])
    [world] = training_worlds()
    passages = Passages(parse_world(row_of(world, rows)["world"]))
    texts = {
        "reaction:scene_1_o1_r1": "Too short for the form.",
        "option:scene_2_o1": "Ring the chapel bell.",
        "scene:ending_5": "It rains. It stops. You go home. You sleep.\n\nThe End",
    }
    changes = [{"passage": name, "before": passages.get(name).part.text, "after": new} for name, new in texts.items()]
    edit = {"review_id": "1", "world_id": world.world_id, "original": world.digest, "action": "edit", "at": 1.0}
    tables[REVIEWS].replace("one", [edit | {"changes": changes, "world": json.dumps(passages.reworded(texts))}])
    outline, reaction, ending = learnt = list(examples(tables, [world], 0.5))
    assert ": Too short for the form.\n" in reaction.completion and ": ring the chapel bell.\n" in outline.completion
    assert ": It rains. It stops. You go home. You sleep.\n" in ending.completion
    assert all(example.request.form.admits(example.completion) for example in learnt)
    assert len(list(examples(tables, [world]))) == len(row_of(world, rows)["turns"])


def test_tasks_are_spread_over_the_worlds_and_sampled_as_the_batch_will_write():
    store_drafts("one", [5.5] * 4, sampling='{"copy_penalty": 0, "max_tokens": 9}')
    tasks = sample_tasks(tables, training_worlds(), 9, seed=0)
    assert sorted(Counter(task.world.accepted for task in tasks).values()) == [3, 3, 3]
    assert (
        tasks
        == sample_tasks(tables, training_worlds(), 9, seed=0)
        != sample_tasks(tables, training_worlds(), 9, seed=1)
    )
    assert all(task.request.sampling.copy_penalty == 1 and task.request.sampling.max_tokens > 9 for task in tasks)
    tasks = sample_tasks(tables, training_worlds(), 1000, 0, {"copy_penalty": 0.5})
    assert {"premise", "outline"} < {task.id for task in tasks} and tasks[0].request.sampling.copy_penalty == 0.5


def test_turns_under_other_prompts_train_from_what_was_stored():
    def reworded(turns):
        return [turn | {"messages": [{"role": "user", "content": f"Once {turn['step']}."}]} for turn in turns]

    store_drafts("one", [5.5, 5.5], change=reworded)
    [world] = read_worlds(tables, training_worlds())
    passages = Passages(parse_world(world.text))
    for step in steps_of(world):
        assert step.request.messages[0]["content"] == f"Once {step.id}." and step.request.form.admits(step.reply)
    tasks = sample_tasks(tables, training_worlds(), 100, 0)
    assert {task.id for task in tasks} == world.turns.keys() - {"premise", "outline"}
    excerpts = [excerpt for task in tasks for excerpt in task.step.excerpts(task.reply)]
    planned = [p for p in passages if p.kind == "option" and p.option.id.endswith(("o1", "o2"))]
    assert len(excerpts) == len(list(passages)) - len(planned)
    assert all(excerpt.text and excerpt.text[:20] in passages.get(excerpt.id).part.text for excerpt in excerpts)


def test_the_released_demo_gives_grpo_every_passage_in_its_context(home):
    shutil.unpack_archive(Path(__file__).parents[2] / "fixtures" / "homes" / "0.1.0.tar.xz", home, filter="data")
    tasks = sample_tasks(tables, training_worlds("demo"), 1000, 0)
    assert len(tasks) == 7 * 17
    for task in tasks:
        passages = Passages(parse_world(task.world.text))
        assert task.request.form.admits(task.reply)
        for excerpt in task.step.excerpts(task.reply):
            told = passages.get(excerpt.id).part.text
            assert "".join(filter(str.isalpha, excerpt.text)).lower() in "".join(filter(str.isalpha, told)).lower()
            assert len(excerpt.text) > 0.9 * len(told) or excerpt.id == "scene_1"
    reaction = next(task for task in tasks if task.id == "scene_1_o1_r1")
    [excerpt] = reaction.step.excerpts(reaction.reply)
    assert excerpt.premise and excerpt.before and excerpt.choice and excerpt.effects
    assert [len(field.pattern.choices) for field in reaction.request.form.fields] == [0, 1, 0]


def test_an_imported_world_is_one_whole_file_step():
    store_batch("one", [judged(name, config=None, mode="import", turns=[]) for name in ("Ferry", "Barge")])
    [world] = read_worlds(tables, training_worlds())
    [step] = steps_of(world)
    assert step.request.messages == whole_file_messages(world.config, "")
    assert world.config.encounters == len(ferry()["encounters"])
    assert json.loads(step.reply) == json.loads(world.text)
    fenced, empty = reward([step] * 2, [Reply(f"```json\n{step.reply}\n```"), Reply("{}")])
    assert fenced["gain"] == 0 and empty["reward"] < 0.1 < 0.5 < fenced["reward"]
