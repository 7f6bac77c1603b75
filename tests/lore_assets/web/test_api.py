"""The API on a real database, embedding model and Milvus. The tests share one app, and each has a story of its own."""

import hashlib
import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from branchwork_resources.errors import TransientError
from branchwork_resources.models.language import Reply
from branchwork_resources.storage.vectors import Vectors
from lore_assets.settings import LoreSettings
from lore_assets.store.schema import write_probe
from lore_assets.web import create_app
from lore_assets.web.studio import LANE_THREADS
from tests.lore_assets.stand_ins import STORY, Scripted, ScriptedJudge, agreeing, obliging
from tests.tools.programs import eventually

MODEL = Scripted()
JUDGE = ScriptedJudge()
RECORDED = []


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BRANCHWORK_HOME", str(folder := tmp_path_factory.mktemp("home")))
        yield folder
        Vectors().stop_server()


@pytest.fixture(scope="module")
def client(home):
    with TestClient(create_app(Vectors(), MODEL, JUDGE, lambda *event: RECORDED.append(event))) as client:
        yield client


class Story:
    def __init__(self, client, title):
        self.client = client
        self.id = client.post("/api/stories", json={"title": title}).json()["id"]

    def send(self, method, route, status=200, **body):
        response = self.client.request(method, f"/api/{route}", params={"story_id": self.id}, json=body or None)
        assert response.status_code == status, response.text
        return response.json()

    def write(self, text):
        return self.send("POST", "story/edit", final_text=text)

    def load(self):
        self.client.post(f"/api/story/import?story_id={self.id}", content=STORY.read_bytes()).raise_for_status()

    def search(self, query, **more):
        return [hit["text"] for hit in self.send("POST", "context/retrieve", query=query, **more)["results"]]

    def in_milvus(self):
        return self.client.app.state.studio.index.collection.ids({"story_id": self.id})


@pytest.fixture
def story(client):
    MODEL.answer, JUDGE.answer = obliging, lambda _: "No"
    MODEL.asked.clear()
    return Story(client, "Test")


def test_the_routes_of_existing_clients_on_the_default_story(client):
    def post(route, **body):
        return client.post(f"/api/{route}", json=body).raise_for_status().json()

    suggested = post("story/suggest", user_prompt="A tide", user_id="ann")
    assert (suggested["suggestion"], suggested["context_used"], suggested["context_count"]) == (
        "The tide came in.",
        [],
        0,
    )
    assert (MODEL.requests[-1].sampling.temperature, MODEL.requests[-1].sampling.max_tokens) == (0.7, 200)
    assert client.get("/api/story/lines").json() == []

    text = "“Row,” said Odile."
    kept = post("story/edit", final_text="The tide came in.", llm_proposed=suggested["suggestion"])
    line = post("story/edit", final_text=text, llm_proposed="Row.", user_id="ann")
    assert (line["suggestion"], line["verified"], bool(line["embedding_id"])) == (text, True, True)
    verified = post(f"story/verify/{line['id']}", signature=hashlib.sha256(text.encode()).hexdigest()[:16])
    assert (verified["status"], verified["line_id"]) == ("verified", line["id"])
    listed = client.get("/api/story/lines?verified_only=true").json()
    assert [(x["id"], x["line_number"], x["user_edited"]) for x in listed] == [
        (kept["id"], 1, False),
        (line["id"], 2, True),
    ]
    assert {"text", "verified", "created_at"} <= set(listed[0])

    extracted = post("lore/extract", line_ids=[line["id"]], wait=True)
    assert (extracted["characters"][0]["name"], extracted["total_entries"]) == ("Odile", 1)
    lore = client.get("/api/lore/all").json()
    assert list(lore) == ["characters", "locations", "events", "items"]
    assert {"id", "name", "description", "confidence"} <= set(lore["characters"][0])

    found = post("context/retrieve", query="Who rows?", top_k=1, content_type="lore_character")
    assert (found["query"], found["count"], found["results"][0]["text"]) == (
        "Who rows?",
        1,
        "Odile: “‘Row,’ said Odile.”",
    )
    assert {"content_type", "embedding_id", "distance", "score"} <= set(found["results"][0])

    made = post("story/canonicalize", title="Tide")
    assert (made["title"], made["full_text"], made["original_lines_count"]) == (
        "Tide",
        f"The tide came in.\n\n{text}",
        2,
    )
    assert client.get(f"/api/story/canonical/{made['id']}").json() == made
    assert made["created_at"] <= made["finalized_at"]
    assert [asset for asset, story_id, _ in RECORDED if story_id == "default"] == ["lore_entries", "canonical_story"]
    health = client.get("/health").json()
    assert (health["status"], health["milvus_connected"], health["database_ok"]) == ("healthy", True, True)


def test_verify_reports_a_line_changed_behind_the_apps_back_until_it_is_signed_again(story, home):
    line = story.write("Odile paid the toll.")
    assert "not the signature" in story.send("POST", f"story/verify/{line['id']}", 409, signature="0" * 16)["detail"]
    with closing(sqlite3.connect(home / "lore" / "stories.sqlite")) as connection, connection:
        connection.execute("UPDATE story_lines SET line_text = 'Odile stole it.' WHERE id = ?", [line["id"]])
    assert "changed after it was signed" in story.send("POST", f"story/verify/{line['id']}", 409)["detail"]
    assert story.client.get(f"/api/story/lines?story_id={story.id}&verified_only=true").json() == []
    assert "stole" not in json.dumps(story.send("POST", "story/suggest", user_prompt="the toll"))
    story.send("PUT", f"story/lines/{line['id']}", final_text="Odile stole it.")
    assert story.send("POST", f"story/verify/{line['id']}")["status"] == "verified"


def test_one_storys_context_never_reaches_another(story, client):
    story.load()
    story.send("POST", "lore/extract", wait=True)
    story.send("POST", "story/summarize")
    other = Story(client, "Test")
    line = client.post("/api/story/edit", json={"final_text": "A compass lay there.", "story_id": other.id}).json()
    eventually(lambda: story.in_milvus() and other.in_milvus(), "the index")
    assert other.search("Fenwick's brass compass", top_k=50) == ["A compass lay there."]
    other.send("POST", "story/suggest", user_prompt="the brass compass")
    assert "Fenwick" not in MODEL.asked[-1]
    story.send("POST", "story/canonicalize", 404, line_ids=[line["id"]])
    other.send("DELETE", f"stories/{other.id}")
    eventually(lambda: not other.in_milvus(), "the index to forget the story")
    assert "no story" in other.send("GET", "story/lines", 404)["detail"]


def test_context_is_pinned_and_named_lore_related_passages_and_the_last_lines_within_the_budget(story, monkeypatch):
    story.write("The spare key hangs behind the stuffed pike.")
    for n in range(40):
        story.write(f"Wave {n} broke on the shingle and drew back.")
    story.send("POST", "lore/entries", name="Tides", kind="event", description="They never turn.", pinned=True)
    story.send("POST", "lore/entries", name="Petra", kind="character", description="A smuggler.")
    monkeypatch.setattr(story.client.app.state.studio, "settings", LoreSettings(lore_context_tokens=120))
    given = story.send("POST", "story/suggest", user_prompt="petra looks for the spare key")["context_used"]
    reasons = {excerpt["text"]: excerpt["reason"] for excerpt in given}
    assert reasons["Tides: They never turn."] == "pinned"
    assert reasons["Petra: A smuggler."] == "named"
    assert reasons["The spare key hangs behind the stuffed pike."] == "related"
    assert (given[-1]["line_number"], given[-1]["reason"]) == (41, "recent")
    assert sum(MODEL.count_tokens(text) for text in reasons) <= 120
    assert all(MODEL.asked[-1].count(text) == 1 for text in reasons)


def test_pinned_lore_that_does_not_fit_is_named(story, monkeypatch):
    for name in ("Petra", "Corin"):
        story.send("POST", "lore/entries", name=name, kind="character", description="Tall. " * 40, pinned=True)
    monkeypatch.setattr(story.client.app.state.studio, "settings", LoreSettings(lore_context_tokens=60))
    given = story.send("POST", "story/suggest", user_prompt="")
    [fitted], [left_out] = given["context_used"], given["pins_left_out"]
    assert {fitted["text"][:5], left_out} == {"Petra", "Corin"}


def test_names_are_listed_at_once_and_described_in_the_background(story):
    story.write("Petra, a smuggler from the north, tied up her boat.")
    release = threading.Event()
    MODEL.answer = lambda asked: release.wait(60) and "Description: Petra is a smuggler from the north."
    assert story.send("POST", "lore/extract")["characters"][0]["description"].startswith("“Petra, a smuggler")
    assert "descriptions" in story.send("GET", "story/status")["running"]
    release.set()
    eventually(lambda: not story.send("GET", "story/status")["running"], "the descriptions")
    assert story.send("GET", "lore/all")["characters"][0]["description"] == "A smuggler from the north."


def test_pasted_paragraphs_are_lines_and_a_request_sent_again_adds_none(story):
    body = {"final_text": "My own words.\n\nThe tide came in.", "llm_proposed": "The tide came in.", "request_id": "a"}
    assert story.send("POST", "story/edit", **body) == story.send("POST", "story/edit", **body)
    story.send("POST", "story/edit", final_text="The tide went out.", llm_proposed="The tide came in.", request_id="b")
    assert [(line["origin"], line["user_edited"]) for line in story.send("GET", "story/lines")] == [
        ("own", False),
        ("suggested", False),
        ("edited", True),
    ]


def test_a_page_left_open_on_a_deleted_story_cannot_write_into_the_next_of_its_name(client):
    first = client.post("/api/stories", json={"title": "Twice"}).json()
    client.delete("/api/stories/twice")
    client.post("/api/stories", json={"title": "Twice"})
    refused = client.post(f"/api/story/edit?story_id=twice&story_uid={first['uid']}", json={"final_text": "Old."})
    assert (refused.status_code, refused.json()["detail"]) == (404, "This story has been deleted.")


def test_health_is_degraded_while_the_disk_is_full(story, client):
    database = client.app.state.studio.database

    def cannot_grow(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    sa.event.listen(database._engine, "checkout", cannot_grow)
    try:
        with suppress(sa.exc.OperationalError):
            while True:
                with database.write() as db:
                    db.execute(write_probe.insert().values(filler=bytes(8000)))
        assert "disk is full" in story.send("POST", "story/edit", 503, final_text="Rain. " * 5000)["detail"]
        health = client.get("/health").json()
    finally:
        sa.event.remove(database._engine, "checkout", cannot_grow)
        database.close()
    assert (health["status"], health["database_ok"]) == ("degraded", False)
    assert client.get("/health").json()["database_ok"]


def test_a_stream_gives_the_context_the_pieces_and_three_sentences_at_most(story):
    MODEL.answer = lambda _: "The story now continues: One. Two. Three. Four. Five."
    response = story.client.post("/api/story/suggest/stream", json={"user_prompt": "", "story_id": story.id})
    first, *pieces, last = map(json.loads, response.text.splitlines())
    assert first["context_count"] == 0
    assert [piece["text"] for piece in pieces] == ["One.", " Two.", " Three."]
    assert last == {"suggestion": "One. Two. Three."}


def test_a_reply_that_fails_is_an_error_and_never_a_suggestion(story):
    MODEL.answer = lambda _: Reply("Half a", "error", "the server ended the reply early")
    assert "ended the reply early" in story.send("POST", "story/suggest", 503, user_prompt="Go")["detail"]
    assert story.client.get("/health").json()["status"] == "degraded"
    MODEL.answer = obliging
    story.send("POST", "story/suggest", user_prompt="Go")
    assert story.client.get("/health").json()["status"] == "healthy"


def test_the_index_follows_a_revision_and_a_deletion(story):
    first, second = story.write("The password is herring."), story.write("The boat is blue.")
    eventually(lambda: len(story.in_milvus()) == 2, "the index")
    revised = story.send("PUT", f"story/lines/{first['id']}", final_text="It is cod.", signature=first["signature"])
    story.send("PUT", f"story/lines/{first['id']}", 409, final_text="It is eel.", signature=first["signature"])
    story.send("DELETE", f"story/lines/{second['id']}")
    assert story.search("herring, boat") == ["It is cod."]
    eventually(lambda: story.in_milvus() == {revised["embedding_id"]}, "the index to follow")


def test_a_passage_with_the_very_words_is_found_before_one_that_is_only_near_in_meaning(story):
    exact = story.write("Taxes, ledgers, quarrels and receipts filled the clerk's day; Rusty Anchor was the password.")
    story.write("The anchor was corroded.")
    assert story.search("rusty anchor")[0] == "The anchor was corroded."
    assert story.search("rusty anchor", top_k=1) == [exact["text"]]


def test_a_long_line_is_kept_whole_and_its_end_can_be_found(story):
    text = "The rain fell on the harbour all day. " * 160 + "A walrus played the trumpet."
    assert story.write(text)["suggestion"] == text
    assert story.search("Which animal made music?", top_k=1)[0].endswith("A walrus played the trumpet.")
    assert "at most 100,000" in story.send("POST", "story/edit", 413, final_text="a" * 100_001)["detail"]


@pytest.mark.parametrize(
    "text", ["'); DROP TABLE story_lines;--", '" or story_id != "', "NEAR(a* ^b) \\ \0 %_", "龍🐉"]
)
def test_text_stays_text(story, text):
    line = story.write(text)
    eventually(lambda: story.in_milvus() == {line["embedding_id"]}, "the index")
    assert story.search(text) == [text]
    assert Story(story.client, f"a {text}").send("GET", "story/lines") == []


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("story/edit", '{"final_text": " "}', 400, "empty"),
        ("story/edit", "{}", 422, "final_text"),
        ("story/edit", '{"final_text": "\\ud800"}', 422, "final_text"),
        ("story/edit", "[", 422, "JSON"),
        ("story/edit", '{"final_text": "a", "story_id": "nope"}', 404, "no story"),
        ("story/verify/999999", "{}", 404, "no line"),
        (f"story/verify/{10**30}", "{}", 422, "line_id"),
        ("lore/extract", '{"line_ids": [999999]}', 404, "no line"),
        ("context/retrieve", '{"query": "a", "top_k": 0}', 422, "top_k"),
        ("context/retrieve", '{"query": "a", "content_type": "poem"}', 422, "story_line"),
        ("lore/import", "{}", 400, "not a lorebook"),
        ("story/edit", '{"final_text": "a", "after_line_id": 999999}', 404, "no line"),
        ("story/redo", "{}", 409, "nothing to redo"),
        ("story/import", "{}", 400, "manuscript itself"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, route, body, status, cause):
    response = client.post(f"/api/{route}", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert "/api/" not in response.json()["detail"]


def test_an_import_names_an_untitled_story_and_every_export_downloads(story):
    story.load()
    assert story.send("GET", "story/status")["title"] == "Test"
    story = Story(story.client, "Untitled story")
    story.load()
    assert story.send("GET", "story/status")["title"] == "The Salt Ledger"
    story.send("GET", "story/storyworld", 409)
    story.send("POST", "lore/extract", wait=True)
    assert story.client.get(f"/api/story/export?story_id={story.id}").content == STORY.read_bytes()
    assert "name: Odile Marsh" in story.client.get(f"/api/story/storyworld?story_id={story.id}").text
    assert ["Odile Marsh", "Odile"] in [entry["key"] for entry in story.send("GET", "lore/export")["entries"].values()]
    version = story.send("POST", "story/canonicalize")
    assert story.client.get(f"/api/story/canonical/{version['id']}/export").content == STORY.read_bytes()


def test_saving_and_searching_go_on_while_every_generating_thread_is_taken(story):
    story.write("It rained.")
    release = threading.Event()
    MODEL.answer = lambda asked: release.wait(60) and obliging(asked)
    with ThreadPoolExecutor(50) as pool:
        try:
            waiting = [pool.submit(story.send, "POST", "story/canonicalize") for _ in range(50)]
            lane = story.client.app.state.studio.lanes["generating"]
            eventually(lambda: lane.borrowed_tokens == LANE_THREADS["generating"], "the threads to be taken")
            assert story.write("It cleared.")["line_number"] == 2
            assert story.search("cleared", top_k=1) == ["It cleared."]
            assert not any(request.done() for request in waiting)
        finally:
            release.set()
    assert sorted(request.result()["version"] for request in waiting) == list(range(1, 51))


def test_a_line_is_inserted_split_moved_and_joined_and_all_of_it_is_undone(story):
    def texts():
        return [line["text"] for line in story.send("GET", "story/lines")]

    first, last = story.write("One."), story.write("Four.")
    middle = story.send("POST", "story/edit", final_text="Two. Three.", after_line_id=first["id"])
    story.send("PUT", f"story/lines/{middle['id']}", final_text="Two.\n\nThree.")
    moved = story.send("POST", f"story/lines/{last['id']}/move", after_line_id=0)
    assert (moved["id"], moved["signature"], moved["line_number"]) == (last["id"], last["signature"], 1)
    story.send("POST", f"story/lines/{first['id']}/join")
    assert texts() == ["Four.", "One. Two.", "Three."]
    assert [row[0] for row in story.send("GET", "story/order")][:2] == [last["id"], first["id"]]

    change = story.send("GET", "story/status")["undo"]
    assert story.send("POST", "story/undo", change_id=change["id"])["label"] == change["label"] == "Join lines 2–3"
    assert "Move line 4" in story.send("POST", "story/undo", 409, change_id=change["id"])["detail"]
    for _ in range(3):
        story.send("POST", "story/undo")
    assert texts() == ["One.", "Four."]
    other = Story(story.client, "Other").write("Elsewhere.")
    story.send("POST", f"story/lines/{first['id']}/move", 404, after_line_id=other["id"])


def test_writing_goes_on_while_the_judge_is_slow_or_down_and_the_lines_stay_due(story):
    asked, release = threading.Event(), threading.Event()

    def slow_then_down(_):
        asked.set()
        release.wait(60)
        raise TransientError("Its server is down.")

    JUDGE.answer = slow_then_down
    story.write("Mara had green eyes.")
    story.write("Mara narrowed her blue eyes.")
    assert asked.wait(120)
    assert story.write("It rained.")["line_number"] == 3
    assert story.send("POST", "story/suggest", user_prompt="")["suggestion"]
    release.set()
    eventually(lambda: "server is down" in story.send("GET", "story/status")["problems"].get("continuity", ""), "it")
    JUDGE.answer = agreeing
    story.send("POST", "continuity/check", wait=False)
    eventually(lambda: not story.send("GET", "story/status")["unchecked_lines"], "the check")
    assert [found["line_number"] for found in story.send("GET", "continuity")["contradictions"]] == [2]
