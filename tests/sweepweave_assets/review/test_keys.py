"""Undo, cancelling and reloading on the review page, in a real browser, over batches that are put in the tables."""

import socket
import threading
from concurrent.futures import Future

import pytest
import uvicorn
from playwright.sync_api import expect

from branchwork.server.guard import Guard
from branchwork_resources.digest import digest
from branchwork_resources.models.language import LanguageModel, Reply
from sweepweave_assets.batch.reviews import review_logs, review_states
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.corpus.selection import build_corpus
from sweepweave_assets.review.web import create_app
from tests.tools.clients import tables
from tests.tools.programs import eventually
from tests.tools.stored_batch import judged, store_batch, store_unscored

pytestmark = pytest.mark.services


class SlowModel(LanguageModel):
    """It answers only when the test gives its futures a result."""

    name = revision = backend = "slow"
    context_length, concurrency, count_tokens, close = None, 1, len, dict

    def __init__(self):
        self.futures = []

    def submit(self, request, on_text=None):
        self.futures.append(Future())
        return self.futures[-1]


@pytest.fixture
def model():
    return SlowModel()


@pytest.fixture
def visit(browser, model):
    store_batch("b", [judged("First", 5.9), judged("Second", 5.6), judged("Third", 5.3)])
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(Guard(create_app(tables, lambda: model)), log_level="error", ws="none"))
    (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
    page, errors = browser.new_page(reduced_motion="reduce"), []
    page.set_default_timeout(30_000)
    expect.set_options(timeout=30_000)
    page.on("pageerror", errors.append)

    def open_world(title):
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/?world={digest(title)}")
        expect(page.locator("#world h2")).to_have_text(title)
        expect(page.locator('#shelf [aria-current="true"] b')).to_have_text(title)
        return page

    yield open_world
    page.close()
    server.should_exit = True
    thread.join(10)
    assert errors == []


def test_undo_takes_back_the_latest_action_again_and_again_and_says_what_it_undid(visit):
    page = visit("First")
    page.keyboard.press("r")
    expect(page.locator("#world h2")).to_have_text("Second")
    build_corpus(tables, "b", 5.0, "a run that stores the rejection")
    page.keyboard.press("e")
    page.locator("dialog textarea").fill("New words.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".passage.edited .prose")).to_have_text("New words.")

    page.keyboard.press("u")
    expect(page.locator("#toast")).to_have_text("Undid the edit of scene:dock in “Second”.")
    held = review_states(tables, "b")
    assert (held[digest("First")].decision, held[digest("Second")].changes) == ("reject", [])

    visit("Third").keyboard.press("u")
    expect(page.locator("#toast")).to_have_text("Undid the rejection of “First”.")
    expect(page.locator("#world h2")).to_have_text("First")
    expect(page.locator("#world header")).to_contain_text("accepted")
    expect(page.locator("#shelf")).not_to_contain_text("reject")
    expect(visit("First").locator("#shelf")).not_to_contain_text("reject")


def test_cancel_stops_a_rewrite_and_leaves_the_next_dialog_alone(visit, model):
    page = visit("First")
    page.keyboard.press("w")
    page.get_by_role("dialog").get_by_role("button", name="Rewrite").click()
    eventually(lambda: model.futures, "the request")
    page.get_by_role("button", name="Cancel").click()
    page.keyboard.press("e")
    page.locator("dialog textarea").fill("Half a sen")
    eventually(lambda: model.futures[0].cancelled(), "the model to be stopped")
    expect(page.locator("dialog textarea")).to_have_value("Half a sen")
    expect(page.locator("dialog .notice")).to_be_hidden()
    assert page.is_visible("dialog") and review_logs(tables, "b") == {}

    page.get_by_role("button", name="Cancel").click()
    page.keyboard.press("w")
    page.keyboard.press("Control+Enter")
    eventually(lambda: model.futures[1:], "the second request")
    model.futures[1].set_result(Reply("Rain fell."))
    expect(page.locator(".passage.edited .prose")).to_have_text("Rain fell.")


def test_escape_asks_before_it_discards_typed_text(visit):
    page, answers = visit("First"), [False, False, True]
    page.on("dialog", lambda question: question.accept() if answers.pop(0) else question.dismiss())
    page.keyboard.press("R")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    page.keyboard.press("R")
    page.keyboard.type("Too sad")
    for _ in range(2):
        page.keyboard.press("Escape")
        assert page.is_visible("dialog") and page.input_value("dialog textarea") == "Too sad"
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    assert answers == [] and page.is_visible("#world")


def test_a_world_has_one_quality_which_is_the_one_that_it_was_selected_by(visit):
    rows = [row | {"quality": 0.4596} if row["title"] == "First" else row for row in tables[CORPUS].rows("b")]
    tables[CORPUS].replace("b", rows)
    page = visit("First")
    expect(page.locator("#world header")).to_contain_text("quality 0.45")
    expect(page.locator('#shelf [aria-current="true"] .figure')).to_have_text("0.45")


def test_a_reload_or_a_link_keeps_the_place_in_a_long_list(visit):
    store_unscored("long", [judged(f"World {number}") for number in range(130)])
    titles = sorted((f"World {number}" for number in range(130)), key=digest, reverse=True)
    page = visit(titles[70])
    expect(page.locator("#world header")).to_contain_text("unscored")
    expect(page.locator('#shelf [aria-current="true"]')).to_be_in_viewport()
    page.keyboard.press("j")
    expect(page.locator("#world h2")).to_have_text(titles[71])
    place = "[shelf.children.length, shelf.scrollTop]"
    page.evaluate("shelf.scrollTop += 700")
    before = page.evaluate(place)
    page.reload()
    expect(page.locator("#shelf button")).to_have_count(before[0])
    assert page.evaluate(place) == before and before[0] > 100
