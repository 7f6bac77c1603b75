"""Decisions and edits, from the command to the corpus and what is made of it."""

import json

import pytest
from fastapi.testclient import TestClient

from branchwork import operations
from branchwork_resources.digest import digest
from branchwork_resources.models.language import Reply
from sweepweave_assets.batch.reviews import review_states
from sweepweave_assets.corpus import accepted_worlds, pending_reviews
from sweepweave_assets.corpus.selection import build_corpus
from sweepweave_assets.generation.modes import world_text
from sweepweave_assets.publishing.export.conversations import sft_rows
from sweepweave_assets.review import actions
from sweepweave_assets.review.stored import StoredWorld
from sweepweave_assets.review.web import create_app
from sweepweave_assets.scoring.stage import score_batch
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.scoring.verdict import SEXUAL_MINOR
from sweepweave_assets.story import Draft, Story
from sweepweave_assets.storyworld import parse_world, read_world
from tests.ferry import FERRY
from tests.tools.clients import models, tables
from tests.tools.form_server import fill_draft
from tests.tools.judges import ScriptedModel
from tests.tools.stored_batch import CONFIG, judged, mixed_rows, store_batch, store_unscored

BEST, POOR, LOST = map(digest, ("Best", "Poor", "Lost"))
SCENE = read_world(FERRY).encounters[1]
WORDS = 'Fog took the far bank, and nobody said "turn back". Née à l’aube.'


@pytest.fixture(autouse=True)
def batch(monkeypatch):
    """The Dagster run that follows a review is the page's test. Here the corpus is built directly."""

    def apply(_, batches):
        for batch_id in pending_reviews(tables, batches):
            if edited := [world_id for world_id, held in review_states(tables, batch_id).items() if held.world]:
                score_batch(tables, models, batch_id, "run", only=edited)
            build_corpus(tables, batch_id, 5.0, "run")

    monkeypatch.setattr(operations, "apply_reviews", apply)
    store_batch("b", mixed_rows())


@pytest.fixture
def client():
    return TestClient(create_app(tables, None))


def corpus():
    return {row["title"]: row["world"] for row in accepted_worlds(tables, "b")}


def test_decisions_overrule_the_scorer_outlast_a_rerun_and_can_be_undone(cli):
    [shown] = cli("review", BEST[:6], "--reject", "--note", "Flat.", "--json").lines
    assert (shown["accepted"], shown["reasons"]) == (False, ["Flat."])
    cli("review", POOR, digest("Barely"), "--accept")
    store_batch("b", mixed_rows())
    assert corpus().keys() == {"Middling", "Barely", "Poor"}
    [counts] = cli("review", "--json").lines
    assert [counts[key] for key in ("decided", "agreed", "scorer_too_kind", "scorer_too_harsh")] == [3, 1, 1, 1]
    cli("review", BEST, POOR, "--undo")
    assert corpus().keys() == {"Best", "Middling", "Barely"}
    assert "reject (undone)" in cli("lineage", BEST).stdout


def test_an_edit_is_scored_outlasts_rescoring_and_is_undone_exactly(cli):
    before = corpus()["Best"]
    cli("review", BEST, "--accept")
    [shown] = cli("review", BEST, "--passage", SCENE.id, "--edit", WORDS, "--json").lines
    assert shown["edited"] == [f"scene:{SCENE.id}"]
    scored = dict(tables[SCORES].scan("b").select("world_id", "rubric").collect().rows())
    assert scored[BEST] != scored[POOR] == "r1"
    score_batch(tables, models, "b", "again")
    build_corpus(tables, "b", 5.0, "again")
    assert parse_world(corpus()["Best"]).encounters[1].text == WORDS
    cli("review", BEST, "--undo")
    assert corpus()["Best"] == before


def test_a_review_does_not_pass_to_another_world_with_the_same_id():
    actions.decide(tables, StoredWorld(tables, "b", BEST), "reject")
    store_batch("b", [judged("Another") | {"world_id": BEST}])
    assert review_states(tables, "b") == {}


def test_an_export_has_what_the_page_has_just_done(cli, client, tmp_path):
    client.post(f"/api/worlds/{digest('Barely')}/decision", json={"decision": "reject"})
    assert cli("export", "b", "--to", tmp_path / "out", "--json").lines[0]["worlds"] == 2


class Scripted:
    name, count_tokens = "scripted", len

    def __init__(self, *replies):
        self.replies = replies

    def complete(self, requests):
        self.prompts = [request.messages[0]["content"] for request in requests]
        return [self.replies[min(n, len(self.replies) - 1)] for n in range(len(requests))]


def test_a_rewrite_is_told_the_path_and_the_note_and_a_cut_reply_changes_nothing():
    model, cut = Scripted(Reply('Here is the rewritten draft:\n\n"Rain fell."')), Reply("Rai", "truncated", "cut off")
    actions.rewrite(tables, StoredWorld(tables, "b", BEST), model, "Make it wet.", SCENE.id)
    assert all(
        words in model.prompts[0] for words in (read_world(FERRY).encounters[0].text, SCENE.text, "Make it wet.")
    )
    actions.rewrite(tables, StoredWorld(tables, "b", BEST), Scripted(Reply("First."), cut), None)
    assert [change["after"] for change in review_states(tables, "b")[BEST].changes] == ["Rain fell.", "First."]


def test_refusals(cli, client):
    store_batch("c", [judged("Barred", 0, flaws=[{"passage": SCENE.id, "kind": SEXUAL_MINOR, "reason": ""}])])
    for arguments, words in [
        (["0000", "--reject"], "no world"),
        ([BEST, "--accept", "--reject"], "one at a time"),
        ([LOST, "--accept"], "cannot be accepted"),
        ([digest("Barred"), "--accept"], "involves a minor"),
        ([BEST, "--undo"], "no decision"),
        ([BEST, "--edit", "x"], "--passage"),
        ([BEST, "--passage", "absent", "--rewrite"], "no passage"),
        ([BEST, "--passage", SCENE.id, "--edit", " "], "from 1 to"),
    ]:
        assert words in cli("review", *arguments, ok=False).stderr
    stale = {"passage": SCENE.id, "text": WORDS, "before": "What was there an hour ago."}
    assert client.post(f"/api/worlds/{BEST}/edit", json=stale).status_code == 409
    assert review_states(tables, "b") == {}


def test_worlds_are_filtered_searched_and_sorted(client):
    store_batch("c", [judged("Other (2)", 5.2)])
    client.post(f"/api/worlds/{POOR}/decision", json={"decision": "accept"})
    client.post(f"/api/worlds/{BEST}/edit", json={"passage": SCENE.id, "text": WORDS})

    def titles(**query):
        return [row["title"] for row in client.get("/api/worlds", params=query).json()["worlds"]]

    assert titles(show="accepted") == ["Best", "Middling", "Other (2)", "Barely", "Poor"]
    assert titles(order="worst", batch="b", offset=1, limit=2) == ["Cut", "Locked"]
    assert (titles(search="MINE salt"), titles(search="(2"), titles(batch="absent")) == (
        ["Middling", "Poor"],
        ["Other (2)"],
        [],
    )
    assert titles(show="disputed") == ["Poor"]
    assert titles(show="edited") == titles(search="NÉE à", prose=True) == ["Best"]
    assert "Best" not in (others := titles(search=SCENE.text[:30], prose=True)) and "Poor" in others
    assert titles(search="script_element_type", prose=True) == titles(search="String Constant", prose=True) == []


def test_the_worlds_of_a_batch_that_was_killed_before_scoring_are_listed_as_unscored(cli, client):
    store_unscored("killed", [judged("Waiting"), judged("Torn", 0, text='{"encounters": [', status="truncated")])
    assert "not scored yet. It will be rejected" in cli("review", digest("Waiting"), "--reject").stdout
    listed = client.get("/api/worlds", params={"show": "unscored"}).json()["worlds"]
    assert {(row["title"], row["decision"]) for row in listed} == {("Waiting", "reject"), (None, None)}
    shown = client.get(f"/api/worlds/{digest('Waiting')}").json()
    assert shown["unscored"] and shown["play"] and shown["score"] is None
    assert [(row["accepted"], row["unscored"]) for row in cli("review", "--json").lines] == [(3, 0), (0, 2)]
    store_batch("killed", [judged("Waiting")])
    [row] = client.get("/api/worlds", params={"batch": "killed"}).json()["worlds"]
    assert (row["unscored"], row["rejection"]) == (False, "rejected in review")


def test_undo_refuses_to_take_back_what_someone_else_did_since(client):
    mine = client.post(f"/api/worlds/{BEST}/decision", json={"decision": "reject"}).json()["review_id"]
    client.post(f"/api/worlds/{BEST}/decision", json={"decision": "accept"})
    assert client.post(f"/api/worlds/{BEST}/undo", json={"review_id": mine}).status_code == 409
    assert review_states(tables, "b")[BEST].decision == "accept"


def test_an_edit_to_a_drafted_world_reaches_its_clones_and_every_training_row():
    story = fill_draft(Draft(CONFIG)).story
    store_batch("d", [judged("Drafted", text=world_text(story), story=story.to_json())])
    world_id, old = digest("Drafted"), story.scene("ending_5").place
    for name, before, after in [("ending_5__2", old, "A walrus sings."), ("ending_5", "walrus", "seal")]:
        stored = StoredWorld(tables, "d", world_id)
        actions.edit(tables, stored, name, stored.passage(name).part.text.replace(before, after))
    stored = StoredWorld(tables, "d", world_id)
    assert all(stored.passage(name).part.text.startswith("A seal sings.\n\n") for name in ("ending_5", "ending_5__2"))
    rows = {row["step"]: str(row["messages"]) for row in sft_rows(tables, [vars(stored)], ["step"])}
    assert len(rows) == CONFIG.encounters + 2 and not any(old[:40] in row or "walrus" in row for row in rows.values())
    assert "Ending: A seal sings." in rows["ending_5"]


def test_rewriting_a_whole_drafted_world_asks_once_for_what_clones_share_and_keeps_variants_apart():
    story, model = fill_draft(Draft(CONFIG)).story, ScriptedModel(None)
    store_batch("d", [judged("Drafted", text=world_text(story), story=story.to_json())])
    actions.rewrite(tables, StoredWorld(tables, "d", digest("Drafted")), model, None)
    scene = Story.from_json(StoredWorld(tables, "d", digest("Drafted")).review.story).scene("ending_5")
    assert {part.text for part in (scene, *scene.variants)} == {"It reads better."}
    assert sum(f"scene:\n{story.scene('ending_5').text}\n" in chat for chat in model.chats) == 1


def test_trl_trains_on_the_kept_candidates_and_the_edits_as_they_are_exported(cli, tmp_path, monkeypatch):
    import datasets
    import trl

    from tests.resources.training.lessons import make_tiny_model

    def turn(step, completion, **others):
        said = [("system", "Write."), ("user", "An example."), ("assistant", "Milk."), ("user", step.partition("#")[0])]
        messages = [{"role": role, "content": content} for role, content in said]
        return {"step": step, "messages": messages, "completion": completion, "status": "ok", **others}

    turns = [
        turn("premise", "Title: Best"),
        turn(SCENE.id, f"Scene: {SCENE.text}"),
        turn("later", "Scene: Dull.", chosen=False, mark=0.1),
        turn("later#2", "Scene: Bright.", chosen=True, mark=0.8),
        turn("later#3", "Scene: Cut", chosen=False, status="truncated"),
    ]
    store_batch("t", [judged("Kept", turns=turns), judged("Dropped", 3, turns=turns)])
    cli("review", digest("Kept"), "--accept")
    cli("review", digest("Kept"), "--passage", SCENE.id, "--edit", WORDS)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    model = str(make_tiny_model(tmp_path / "tiny"))

    def exported(trainer, config, *options):
        path = cli("export", "t", *options, "--json").lines[0]["path"]
        rows = datasets.load_dataset("json", data_files=path, split="train", cache_dir=str(tmp_path / "cache"))
        assert set(rows["world_id"]) == {digest("Kept")} and "Milk." not in json.dumps(list(rows))
        once = config(str(tmp_path / "out"), max_steps=1, use_cpu=True, bf16=False, report_to=[], save_strategy="no")
        assert trainer(model, args=once, train_dataset=rows).train().training_loss > 0
        return list(rows)

    rows = exported(trl.SFTTrainer, trl.SFTConfig, "--to", tmp_path / "x.jsonl", "--format", "sft")
    assert [row["messages"][-1]["content"] for row in rows if row["kind"] == "step"] == [
        "Title: Best",
        "Scene: Bright.",
    ]
    plays = [row["messages"] for row in rows if row["kind"] == "playthrough"]
    assert len({json.dumps(play) for play in plays}) == 4
    endings = [item.text for item in read_world(FERRY).encounters if not item.options]
    assert all(play[-1]["content"].endswith(tuple(endings)) and SCENE.text not in json.dumps(play) for play in plays)
    pairs = exported(trl.DPOTrainer, trl.DPOConfig, "--to", tmp_path / "x.preferences.jsonl")
    assert [(row["chosen"][0]["content"], row["rejected"][0]["content"]) for row in pairs] == [
        ("Scene: Bright.", "Scene: Dull."),
        (WORDS, SCENE.text),
    ]
