import json
import re
import threading
from concurrent.futures import Future

import pytest

from branchwork_resources.models.language import Sampling
from branchwork_resources.progress import Progress
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.generation.appraisal import Appraisal, candidate
from sweepweave_assets.generation.driver import Author, Driver, Work, write_world
from sweepweave_assets.generation.modes import DraftMode
from sweepweave_assets.generation.revision import Revision, step_of
from sweepweave_assets.generation.rows import generation_row
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.verdict import PassageScore
from sweepweave_assets.story import Draft, Story, compile_story
from tests.sweepweave_assets.story.stories import config_of
from tests.tools.clients import models
from tests.tools.form_server import answer, completion, fill_draft
from tests.tools.judges import answering, last_passage, scripted_judge

CONFIG = config_of(encounters=5)
WHOLE = fill_draft(Draft(CONFIG))


@pytest.mark.parametrize(
    ("rewrites", "flaws", "chosen"),
    [
        (0, [1], 0),
        (0, [None, 1], 1),
        (0, [None, None], None),
        (3, [0], 0),
        (3, [2, 0], 1),
        (2, [2, 1, 3], 1),
        (1, [None, 1, None], 1),
    ],
)
def test_a_step_is_asked_again_while_it_fails_or_is_flawed_and_the_best_try_is_kept(rewrites, flaws, chosen):
    draft, appraisals = Draft(CONFIG, replies={key: WHOLE.replies[key] for key in ("premise", "outline")}), {}
    revision, replies, failed, tried = Revision(draft, rewrites, appraisals), {}, set(), []
    while names := [name for name in revision.pending(replies, failed) if step_of(name) == "scene_1"]:
        count = flaws[len(tried)]
        tried += names
        if count is None:
            failed.add(names[0])
        else:
            replies[names[0]] = WHOLE.replies["scene_1"] + " " * len(tried)
            appraisals[names[0]] = Appraisal(1 / (1 + count), ("A walrus.",) * count)
    assert len(tried) == len(flaws)
    assert draft.replies.get("scene_1") == (None if chosen is None else replies[tried[chosen]])


def test_a_rewrite_is_told_the_flaw_and_the_rules_and_the_losers_are_kept_with_their_scores(form_server):
    seen = set()

    async def first_tries_go_wrong(body):
        prompt, text = body["messages"][-1]["content"], answer(body)
        first, _ = prompt not in seen and "A first try" not in prompt, seen.add(prompt)
        if first and "Ending: " in text:
            return completion(text[:20], "length")
        return completion(re.sub(r"(?m)^(Result 1\b.*)$", r"\1 You see a walrus.", text)) if first else None

    def judge(chat):
        passage, question = last_passage(chat)
        return answering(0.99 if "walrus" in passage and "sea mammals" in question else 0.001)

    form_server.fault, rules = first_tries_go_wrong, Rules(forbid="sea mammals")
    with models.open() as model, Scorer(scripted_judge(judge), rules) as scorer:
        work = Work.of(DraftMode(CONFIG, "", 2, rules), model, Sampling())
        [work] = Driver(Author(model), Progress("Writing", 1), scorer=scorer).write([work])
        row = generation_row("tries", work, model, "run")
    assert row["status"] == "ok" and "walrus" not in row["world"]
    assert compile_story(Story.from_json(row["story"])) == json.loads(row["world"])
    assert all("This is forbidden: sea mammals." in turn["messages"][0]["content"] for turn in row["turns"])
    chosen = {step_of(turn["step"]): turn for turn in row["turns"] if turn["chosen"]}
    losers = [turn for turn in row["turns"] if "walrus" in turn["completion"]]
    assert losers and any(turn["status"] == "truncated" for turn in row["turns"])
    spent = {name: appraisal.usage.prompt_tokens for name, appraisal in work.mode.appraisals.items()}
    uncovered = ["premise", "outline", *(loser["step"] for loser in losers)]
    assert row["rewriting_prompt_tokens"] == sum(spent[name] for name in uncovered) > 0
    for loser in losers:
        winner = chosen[step_of(loser["step"])]
        assert winner["mark"] > loser["mark"] and not loser["chosen"]
        assert all(flaw in winner["messages"][-1]["content"] for flaw in loser["flaws"])
        assert any("walrus" in flaw for flaw in loser["flaws"])


def test_a_world_that_waits_for_a_score_holds_up_no_other(form_server):
    class Stingy:
        """Gives no score until it has been asked about three different stories."""

        def __init__(self):
            self.held, self.stories = [], set()

        def submit_passage(self, excerpt, config):
            self.stories.add(excerpt.premise)
            self.held.append(future := Future())
            while len(self.stories) >= 3 and self.held:
                self.held.pop().set_result(PassageScore(1.0))
            return future

    scorer, done = Stingy(), []
    with models.open() as model:
        modes = [DraftMode(config_of(encounters=5, premise=f"Flood {n}."), "", 1) for n in range(3)]
        written = Driver(Author(model), Progress("Writing", 3), scorer=scorer).write(
            Work.of(m, model, Sampling()) for m in modes
        )
        thread = threading.Thread(target=done.extend, args=[written], daemon=True)
        thread.start()
        thread.join(60)
    assert [work.outcome().status for work in done] == ["ok"] * 3


@pytest.mark.parametrize(("name", "second"), [("maker/small-3B", "List the plot"), ("maker/large-70B", "as a graph")])
def test_one_world_is_written_with_no_tables_and_a_strong_writer_is_asked_for_the_graph(form_server, name, second):
    async def empty_graphs(body):
        return completion('{"facts": [], "scenes": []}') if "as a graph" in body["messages"][-1]["content"] else None

    form_server.cards[0]["id"], form_server.fault = name, empty_graphs
    with models.open(name) as model:
        written = write_world(CONFIG, Author(model))
    assert (written.status, json.loads(written.world)) == ("ok", compile_story(written.story))
    assert second in form_server.requests[1]["messages"][-1]["content"]
    assert {len(body["messages"]) for body in form_server.requests} == {2 if "70B" in name else 4}


def test_a_word_of_the_example_is_a_violation_unless_it_is_the_storys_own():
    for premise, violations in [("A miller hides.", ["It borrows from the example: dairy."]), ("A dairy burns.", [])]:
        draft = fill_draft(Draft(config_of(encounters=5, premise=premise)))
        reply = draft.replies["scene_1"].replace("Result 1: ", "Result 1: The dairy shuts. ")
        assert candidate(draft.step("scene_1"), reply).violations == violations


def test_a_reply_that_names_the_examples_people_is_asked_for_again_with_rewriting_off():
    revision, good = Revision(draft := Draft(CONFIG), 0, {}), WHOLE.replies["premise"]
    borrowing = good.replace("Title: ", "Title: Mott and ")
    assert list(revision.pending({"premise": borrowing}, ())) == ["premise#2"]
    assert list(revision.pending({"premise": borrowing, "premise#2": good}, ())) == ["outline"]
    assert draft.replies == {"premise": good}


def test_a_scene_that_copies_an_earlier_one_is_asked_for_again_and_told_so():
    *_, climax, _, last = WHOLE.story.scenes
    draft = Draft(CONFIG, replies={key: reply for key, reply in WHOLE.replies.items() if key != last.id})
    copy = WHOLE.replies[last.id].replace(last.text, f"Rain falls. {climax.text}")
    [(name, step)] = Revision(draft, 0, {}).pending({last.id: copy}, ()).items()
    assert name == f"{last.id}#2" and "It repeats an earlier scene" in step.messages[-1]["content"]


def test_a_scene_that_will_be_judged_waits_for_the_scenes_that_lead_to_it():
    def asked(rewrites):
        draft = Draft(CONFIG, replies={key: WHOLE.replies[key] for key in ("premise", "outline")})
        return list(Revision(draft, rewrites, {}).pending({}, ()))

    assert (asked(0), asked(1)) == (["scene_1", "scene_2"], ["scene_1"])
