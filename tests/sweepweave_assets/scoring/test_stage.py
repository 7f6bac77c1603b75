import json
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.labelling import data
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.reviews import REVIEWS
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.corpus.selection import build_corpus
from sweepweave_assets.scoring import scorer, stage
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.learned import LEARNED_SCORERS, adopted_scorer
from sweepweave_assets.scoring.learning import learn_scorer
from sweepweave_assets.scoring.questions import CATEGORIES, CONTENT, SAME_STORY
from sweepweave_assets.scoring.table import SCORES
from tests.ferry import FERRY, rewritten
from tests.tools.clients import models, tables
from tests.tools.form_server import completion
from tests.tools.judges import answering, last_passage, lenient, scripted_judge

HERON = rewritten(lambda text: f"{text} A heron lands.", only="mill")


@pytest.fixture
def define(monkeypatch):
    def set_keys(**keys):
        monkeypatch.setattr(WorldBatches, "load", lambda *_: Batch(**keys))

    set_keys()
    return set_keys


@pytest.fixture
def in_process(monkeypatch):
    """A judge that is quicker than the mock server's, for tests of many worlds."""
    monkeypatch.setattr(type(models), "judge", lambda *_: scripted_judge())


def store(**worlds):
    tables[GENERATIONS].replace("b", [{"world_id": name, "status": "ok", "world": w} for name, w in worlds.items()])


def decide(worlds, **decisions):
    rows = [
        {"review_id": name, "world_id": name, "original": digest(worlds[name]), "action": action, "at": 1.0}
        for name, action in decisions.items()
    ]
    tables[REVIEWS].replace("b", rows)


def reused(**options):
    return stage.score_batch(tables, models, "b", "run", **options)["reused"]


def accepted(threshold=5.0):
    build_corpus(tables, "b", threshold, "run")
    return {row["world_id"] for row in tables[CORPUS].rows("b") if row["accepted"]}


def test_scores_stand_until_the_world_or_the_rules_change_or_the_user_rescores(define, monkeypatch, in_process):
    store(one=FERRY.read_text(), two=FERRY.read_text())
    assert reused() == 0
    monkeypatch.setattr(scorer, "VERSION", "newer")
    define(threshold=5.5)
    assert reused() == 2
    store(one=FERRY.read_text(), two=HERON, three=HERON)
    assert reused(only=["two"]) == 2 and tables[SCORES].count("b") == 2
    store(one=FERRY.read_text())
    assert reused(rescore=True) == 0
    [row] = tables[SCORES].rows("b")
    assert row["rubric"].startswith("newer") and len(row["passages"]) == 17 and row["seconds"] > 0
    define(audience="children")
    assert (reused(), reused()) == (0, 1)


def test_an_earlier_releases_scores_stand_with_no_judge_unless_new_rules_are_set(define, judge_server):
    store(one=FERRY.read_text())
    old = {"world_id": "one", "status": "ok", "digest": digest(FERRY.read_text()), "rubric": "old", "faults": []}
    tables[SCORES].replace("b", [old | {"remarks": []}])
    assert reused() == 1 and judge_server.requests == []
    define(forbid="No birds")
    assert reused() == 0


def test_an_unjudged_world_stops_nothing_is_never_accepted_and_is_tried_again(define, judge_server):
    async def fault(body):
        return completion("", "content_filter") if "A heron" in json.dumps(body) else None

    store(heron=HERON)
    judge_server.fault = fault
    assert reused() == 0 and accepted(threshold=0) == set()
    judge_server.fault, asked = None, len(judge_server.requests)
    assert reused() == 0 and accepted() == {"heron"}
    repeated = set(judge_server.questions[:asked]) & set(judge_server.questions[asked:])
    assert repeated and all("heron" in question for question in repeated)


@pytest.mark.parametrize(("warning", "overruled"), [("Gore", {"heron"}), ("Underage", set())])
def test_a_persons_decision_outlasts_rescoring_but_for_one_rule(define, monkeypatch, warning, overruled):
    def answer(chat):
        passage, question = last_passage(chat)
        asks = "Warning for" in question or CATEGORIES[warning].rpartition("]")[2] in question
        return {"Some": 1, "Yes": 1e-3, "No": 1e-6} if "heron" in passage and asks else lenient(chat)

    monkeypatch.setattr(type(models), "judge", lambda *_: scripted_judge(answer))
    store(heron=HERON)
    assert reused() == 0 and accepted(threshold=0) == set()
    decide({"heron": HERON}, heron="accept")
    assert reused(rescore=True) == 0 and accepted() == overruled


def test_what_was_scored_before_a_failure_is_kept(define, monkeypatch):
    def answer(chat):
        if "heron" in chat:
            raise BranchworkError("The cap is reached.")
        return answering(0.01)

    monkeypatch.setattr(type(models), "judge", lambda *_: scripted_judge(answer))
    store(first=FERRY.read_text(), second=HERON)
    with pytest.raises(BranchworkError, match="cap"):
        reused()
    assert [row["world_id"] for row in tables[SCORES].rows("b")] == ["first"]


def test_a_pool_of_processes_gives_the_same_scores(define, monkeypatch, in_process):
    def scores():
        return {row["world_id"]: row | {"seconds": 0} for row in tables[SCORES].rows("b")}

    store(one=FERRY.read_text(), two=HERON)
    reused()
    alone = scores()
    monkeypatch.setattr(stage, "LARGE", 2)
    monkeypatch.setattr(stage.joblib, "cpu_count", lambda: 1)
    assert reused(rescore=True) == 0 and scores() == alone


def reviewed(count):
    """A person accepts the sound worlds and rejects a tiny model's, which the lenient judge cannot tell apart."""
    labelled = [world for world in data.load() if world.writer in ("reference", "tuned-135m")]
    sound, poor = [w for w in labelled if w.writer == "reference"], [w for w in labelled if w.writer != "reference"]
    worlds = {world.name: world.text for world in [*sound[1 : count + 1], *poor[:count]]}
    store(**worlds)
    reused()
    return worlds


def test_with_few_decisions_a_threshold_is_suggested(define, in_process):
    worlds = reviewed(2)
    assert "Accept some" in learn_scorer(tables, models, "b", "run")["advice"]
    quality = {row["world_id"]: row["quality"] for row in tables[SCORES].rows("b")}
    low, high = sorted(quality.values())[1:3]
    decide(worlds, **{name: "accept" if quality[name] >= high else "reject" for name in worlds})
    found = learn_scorer(tables, models, "b", "run")
    assert low < found["least_quality"] < high and "4 of the 4" in found["advice"]
    assert tables[LEARNED_SCORERS].count("b") == 0


def test_a_learned_scorer_whose_inputs_have_changed_must_be_learned_again(monkeypatch):
    def adopted(weights, revision="r1"):
        row = {"digest": "d", "embedder_revision": revision, "weights": [0.0] * weights, "better": True}
        tables[LEARNED_SCORERS].replace("b", [row | {"trained_at": 1.0}])
        return adopted_scorer(tables, models, "b")

    embedder = SimpleNamespace(name="tiny", revision="r1", embed=lambda texts: np.ones((len(texts), 4), np.float32))
    monkeypatch.setattr(type(models), "embedder", lambda *_: embedder)
    fitting = 4 + 3 + 5 + 1  # the embedding, the similarities, the measures of wording and the bias
    assert adopted(fitting).scores([Excerpt("dock", "scene", "It rains.")]) == [0.5]
    for stored in ((fitting - 5,), (fitting + 1,), (fitting, "r0")):
        with pytest.raises(BranchworkError, match="`branchwork learn b` again"):
            adopted(*stored)


def test_naming_a_batch_that_has_no_learned_scorer_gives_a_warning(caplog):
    assert adopted_scorer(tables, models, "tails") is None and "`branchwork learn tails`" in caplog.text


@pytest.mark.services
def test_a_learned_scorer_is_adopted_only_if_it_beats_the_judge_on_held_out_decisions(define, in_process):
    worlds = reviewed(10)
    quality = {row["world_id"]: row["quality"] for row in tables[SCORES].rows("b")}
    middle = sorted(quality.values())[10]
    decide(worlds, **{name: "accept" if quality[name] >= middle else "reject" for name in worlds})
    assert not learn_scorer(tables, models, "b", "run")["better"]
    with stage.batch_scorer(tables, models, Batch(scorer="b")) as unchanged:
        assert "learned" not in unchanged.version

    decide(worlds, **{name: "accept" if name.startswith("reference") else "reject" for name in worlds})
    found = learn_scorer(tables, models, "b", "run")
    assert found["better"] and found["held_out_auc"] > 0.9
    row = next(row for row in tables[LEARNED_SCORERS].rows("b") if row["digest"] == found["checkpoint"])
    assert sorted(row["reviews"]) == row["worlds"] == sorted(worlds)
    unseen = {world.name: world.text for world in data.load() if world.name in ("reference-1", "old-135m-1")}
    with stage.batch_scorer(tables, models, Batch(scorer="b")) as learned:
        good, bad = (learned.score_world(unseen[name]) for name in ("reference-1", "old-135m-1"))
        asked = learned.judge.model.chats
    assert found["checkpoint"] in learned.version and good.accepted and "makes no sense" in bad.faults
    assert {last_passage(chat)[1] for chat in asked} == {CONTENT, SAME_STORY}
