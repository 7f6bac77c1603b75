import json
import shutil
from collections import Counter
from pathlib import Path

from branchwork_resources.models.language import Reply
from branchwork_resources.models.language.row import Row
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import locate
from branchwork_resources.text import words
from sweepweave_assets.batch.reviews import REVIEWS
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.batch.training import Training
from sweepweave_assets.generation.modes import rules_text
from sweepweave_assets.generation.whole_file import whole_file_messages
from sweepweave_assets.review.rewriting import reworded
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld import parse_world
from sweepweave_assets.storyworld.passages import Passages
from sweepweave_assets.training.reward import reward
from sweepweave_assets.training.steps import examples, sample_tasks, steps_of
from sweepweave_assets.training.worlds import read_worlds, split_worlds
from tests.conftest import SMALL_MODEL
from tests.ferry import ferry
from tests.sweepweave_assets.training.drafted import store_drafts
from tests.tools.clients import tables
from tests.tools.judges import scripted_judge
from tests.tools.stored_batch import judged, store_batch


def training_worlds(batch_id="one"):
    return split_worlds(tables, Training(batches=batch_id)).training


def row_of(world, rows):
    return next(row for row in rows if row["world_id"] == world.world_id)


def test_examples_are_the_prompts_and_replies_of_generation_less_the_example_that_the_teacher_saw():
    rows = store_drafts("one", [5.5, 5.5], background="Salt was money here.")
    [world] = training_worlds()
    lessons, turns = list(examples(tables, [world])), row_of(world, rows)["turns"]
    assert [lesson.request.messages for lesson in lessons] == [[t["messages"][0], t["messages"][-1]] for t in turns]
    assert [words(lesson.completion) for lesson in lessons] == [words(turn["completion"]) for turn in turns]


def test_the_decoder_can_write_an_example_with_the_same_tokens_and_forces_the_same_ones():
    store_drafts("one", [5.5, 5.5])
    vocabulary = Vocabulary.of(locate(SMALL_MODEL))
    for example in list(examples(tables, training_worlds()))[:5]:
        tokens, forced = vocabulary.replay(example.request, example.completion)
        row = Row(example.request, vocabulary, 8192, None)
        while not row.reply:
            row.take(row.next_draw(), (tokens[len(row.tokens) - row.prompt_length], -1.0), None)
        assert (row.reply.token_ids, row.reply.forced) == (tokens, forced)


def test_only_chosen_and_well_scored_turns_are_learnt_and_all_are_rewritten():
    def revised(turns):
        notes = {"scene_1": {"mark": 0.4}, "scene_2": {"flaws": ["contradiction: It does."]}}
        kept = [turn | {"chosen": True, "mark": 0.6} | notes.get(turn["step"], {}) for turn in turns]
        kept[-1]["step"] += "#2"
        return [*kept, turns[-1] | {"chosen": False, "mark": 0.9, "completion": "Ending: Passed over.\n"}]

    rows = store_drafts("one", [5.5, 5.5], change=revised)
    flaws = [{"passage": name, "kind": "contradiction", "reason": ""} for name in ("scene_3_o1_r1__2",)]
    tables[SCORES].replace("one", [row | {"flaws": flaws} for row in tables[SCORES].rows("one")])
    [world] = training_worlds()
    steps = {turn["messages"][-1]["content"]: turn["step"].removesuffix("#2") for turn in row_of(world, rows)["turns"]}
    learnt = {steps[example.request.messages[-1]["content"]] for example in examples(tables, [world], 0.5)}
    assert learnt == {"premise", "outline", "ending_4", "ending_5"}
    assert len(sample_tasks(tables, [world], 100, 0)) == len(steps)


def edit(world, row, texts):
    """Store a reviewer's changes, each a function of the passage's old words."""
    passages = Passages(parse_world(row["world"]))
    before = {name: passages.get(name).part.text for name in texts}
    changes = [{"passage": name, "before": old, "after": texts[name](old)} for name, old in before.items()]
    made = reworded(passages, row["story"], {change["passage"]: change["after"] for change in changes})
    review = {"review_id": "1", "world_id": world.world_id, "original": world.digest, "action": "edit", "at": 1.0}
    tables[REVIEWS].replace("one", [review | {"changes": changes, **made}])


def test_a_persons_edit_is_learnt_whatever_the_old_words_scored():
    rows = store_drafts("one", [5.5, 5.5], change=lambda turns: [turn | {"mark": 0.1} for turn in turns])
    [world] = training_worlds()
    texts = {"reaction:scene_1_o1_r1": lambda _: "No. " * 20, "option:scene_2_o1": lambda _: "Ring the bell."}
    edit(world, row_of(world, rows), texts)
    first, second = learnt = list(examples(tables, [world], 0.5))
    assert f"Result 1:{' No.' * 20}\n" in first.completion and "you could: Ring the bell.\n" in second.completion
    assert all(example.request.form.admits(example.completion) for example in learnt)
    assert len(list(examples(tables, [world]))) == len(row_of(world, rows)["turns"])


def test_a_world_with_no_story_teaches_its_stored_turns_but_for_those_that_an_edit_has_made_wrong(caplog):
    rows = store_drafts("one", [5.5, 5.5], story=None)
    [world] = training_worlds()
    turns = row_of(world, rows)["turns"]
    assert [example.completion for example in examples(tables, [world])] == [turn["completion"] for turn in turns]
    assert split_worlds(tables, Training(batches="one")).provenance(tables)["steps_format"] == 1
    edit(world, row_of(world, rows), {"scene:scene_3": lambda old: old.partition(". ")[2]})
    [stored] = read_worlds(tables, [world])
    assert [step.id for step in steps_of(stored)] == ["premise", "outline", "scene_1", "scene_2"]
    assert "Left out 3 steps" in caplog.text


def test_tasks_are_spread_over_the_worlds_and_sampled_as_the_batch_will_write():
    store_drafts("one", [5.5] * 4, sampling='{"temperature": 0, "max_tokens": 9}')
    tasks = sample_tasks(tables, training_worlds(), 9, seed=0)
    assert sorted(Counter(task.world.accepted for task in tasks).values()) == [3, 3, 3]
    again, others = ([task.request for task in sample_tasks(tables, training_worlds(), 9, seed)] for seed in (0, 1))
    assert [task.request for task in tasks] == again != others
    assert all(task.request.sampling.temperature == 0.4 and task.request.sampling.max_tokens > 9 for task in tasks)
    tasks = sample_tasks(tables, training_worlds(), 1000, 0, {"copy_penalty": 0.5})
    assert {"premise", "outline"} < {task.id for task in tasks} and tasks[0].request.sampling.copy_penalty == 0.5


def test_the_released_demo_gives_grpo_every_passage(home):
    shutil.unpack_archive(Path(__file__).parents[2] / "fixtures" / "homes" / "0.1.0.tar.xz", home, filter="data")
    tasks = sample_tasks(tables, training_worlds("demo"), 1000, 0)
    assert len(tasks) == 7 * 17 and all(task.request.form.admits(task.reply) for task in tasks)
    with Scorer(scripted_judge()) as scorer:
        same, empty = reward(scorer, tasks[:1] * 2, [Reply(tasks[0].reply), Reply("")])
    assert same["gain"] == 0 and empty["reward"] < same["reward"]


def test_an_imported_world_is_one_whole_file_step():
    store_batch("one", [judged(name, config=None, mode="import", turns=[]) for name in ("Ferry", "Barge")])
    [world] = read_worlds(tables, training_worlds())
    [step] = steps_of(world)
    assert step.request.messages == whole_file_messages(world.config, "", rules_text(Rules(), world.config))
    assert world.config.encounters == len(ferry()["encounters"])
    assert json.loads(step.reply) == json.loads(world.text)
    with Scorer(scripted_judge()) as scorer:
        fenced, empty = reward(scorer, [step] * 2, [Reply(f"```json\n{step.reply}\n```"), Reply("{}")])
    assert fenced["gain"] == 0 and empty["reward"] < 0.1 < 0.5 < fenced["reward"]
