"""The page in a real browser, behind the real guard, with a real model."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from branchwork_resources.models.language import Reply
from lore_assets.settings import LoreSettings
from tests.lore_assets.stand_ins import STORY, Scripted, ScriptedJudge, agreeing, obliging
from tests.tools.programs import eventually

pytestmark = pytest.mark.services

MARKUP = "<img src=x onerror=alert(1)>"


def sign(page, text):
    page.fill("#draft", text)
    page.press("#draft", "Control+Enter")
    expect(page.locator("#draft")).to_have_value("")


def test_suggest_edit_sign_lore_canonical(visit, small_model):
    page = visit(small_model)
    sign(page, "“Light the lamp,” said Odile.")

    page.fill("#wish", "A ferry arrives")
    page.press("#wish", "Enter")
    expect(page.locator("#composer-state")).to_have_text("Not yet signed")
    expect(page.locator("#excerpts")).to_contain_text("Light the lamp")
    expect(page.locator(".line")).to_have_count(1)

    first_words = " ".join(re.findall(r"\w+", page.input_value("#draft"))[:3])
    assert first_words
    sign(page, f"{first_words}. “Too late,” said Captain Varga.")
    expect(page.locator("#composer-state")).to_have_text(re.compile(r"Line 2 signed · [0-9a-f]{16}"))

    page.keyboard.press("Alt+2")
    page.get_by_role("button", name="Update lore from 2 new lines").click()
    expect(page.locator("#toast")).to_contain_text("up to date")
    page.locator("#lore-view").get_by_role("button", name="Captain Varga", exact=True).click()
    expect(page.locator("#entry-sources")).to_contain_text("Too late")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Versions").click()
    page.click("#canonicalize")
    expect(page.locator("#version")).to_contain_text("Version 1 · from 2 lines")
    expect(page.locator("#version")).to_contain_text("Varga")


def test_a_writer_at_the_keyboard(visit):
    offers = iter(["It rained.", f"It snowed {MARKUP}."])
    page = visit(Scripted(lambda _: next(offers)))
    page.set_input_files("#file", STORY)
    expect(page.locator("#title")).to_have_text("The Salt Ledger")
    draft, keys = page.locator("#draft"), page.keyboard

    draft.fill("Later.")
    for suggested in ("It rained.", f"It snowed {MARKUP}."):
        keys.press("Alt+Enter")
        expect(draft).to_have_value(f"Later. {suggested}")
        expect(page.locator("#suggest")).to_have_text("Try again")
    keys.press("Alt+ArrowUp")
    expect(draft).to_have_value("Later. It rained.")
    keys.press("Escape")
    page.reload()
    expect(draft).to_have_value("Later. ")

    sign(page, "A slip.")
    keys.press("ArrowUp")
    keys.press("Enter")
    page.get_by_label("Line 12").fill(f"A walrus wrote {MARKUP}")
    keys.press("Control+Enter")
    expect(page.locator(".line .passage").last).to_have_text(f"A walrus wrote {MARKUP}")

    keys.press("Alt+2")
    page.click("#add-entry")
    keys.type(MARKUP)
    keys.press("Enter")
    expect(page.locator(".entry h3")).to_have_text(MARKUP)

    expect(page.locator("dialog[open]")).to_have_count(0)
    keys.press("Control+k")
    page.locator("#query").fill("walrus")
    page.locator("#hits").get_by_text("A walrus wrote").click()
    expect(page.locator(".line").last).to_be_focused()
    expect(page.locator("img")).to_have_count(0)
    keys.press("Delete")
    expect(page.locator(".line")).to_have_count(11)

    page.click("#story-name")
    with page.expect_download() as download:
        page.get_by_text("Export the story as Markdown").click()
    assert download.value.path().read_bytes() == STORY.read_bytes()


def suggest(page, text):
    page.press("#draft", "Alt+Enter")
    expect(page.locator("#draft")).to_have_value(text)
    expect(page.locator("#suggest")).to_have_text("Try again")


def test_unsigned_work_is_kept_and_signed_once_and_the_page_tells_whose_words_a_line_is(visit):
    replies = iter(["It rained.", "It snowed.", Reply("Half", "error", "overloaded"), "It cleared."])
    page = visit(Scripted(lambda _: next(replies)))
    draft = page.locator("#draft")
    suggest(page, "It rained.")
    suggest(page, "It snowed.")
    page.click("#suggest")
    expect(page.locator("#toast")).to_contain_text("overloaded")
    page.reload()
    expect(draft).to_have_value("It snowed.")
    expect(page.locator("#offer-number")).to_have_text("2 of 2")

    page.route("**/api/story/edit*", lambda route: (route.fetch(), route.abort()), times=1)
    page.click("#sign")
    expect(page.locator("#toast")).to_contain_text("does not answer")
    page.click("#sign")
    expect(draft).to_have_value("")
    suggest(page, "It cleared.")
    sign(page, "It cleared at last.")
    sign(page, "Mine.\nMine too.")
    assert page.locator(".line").evaluate_all(
        "lines => lines.map((line) => line.querySelector('.origin')?.innerText)"
    ) == [
        "Suggested",
        "Suggested, then edited",
        None,
        None,
    ]

    page.locator(".line").first.dblclick()
    page.get_by_label("Line 1").fill("It hailed.")
    draft.fill("The first tab's.")
    second = visit()
    expect(second.locator("#draft")).to_have_value("")
    sign(second, "The second tab's.")
    second.close()
    page.reload()
    expect(draft).to_have_value("The first tab's.")
    expect(page.get_by_label("Line 1")).to_have_value("It hailed.")
    page.get_by_label("Line 1").press("Escape")
    page.click("#ask-yes")
    expect(page.locator(".editing")).to_have_count(0)
    page.close()
    expect(visit().locator("#draft")).to_have_value("The first tab's.")


def test_a_deleted_story_says_so_in_every_tab_and_leaves_no_draft(visit):
    page, other = visit(Scripted()), visit()
    for tab in (page, other):
        tab.fill("#draft", "A private thought.")
    page.click("#story-name")
    page.click("#delete-story")
    with page.expect_navigation():
        page.click("#ask-yes")
    expect(other.get_by_text("This story has been deleted")).to_be_visible()
    expect(other.locator("#health")).to_be_empty()
    other.reload()
    for tab in (page, other):
        expect(tab.locator("#draft")).to_be_focused()
        assert "private" not in tab.input_value("#draft") + tab.evaluate(
            "JSON.stringify([localStorage, sessionStorage])"
        )


def test_the_margin_shows_a_contradiction_until_it_is_dismissed_and_search_shows_only_current_words(visit):
    page = visit(Scripted(lambda _: "Mara closed her brown eyes."), ScriptedJudge(agreeing))
    found = page.locator(".contradiction")
    sign(page, "Mara had green eyes.")
    suggest(page, "Mara closed her brown eyes.")
    expect(found).to_contain_text(re.compile("Suggestion.*brown eyes.*Line 1.*green eyes"))
    page.click("#sign")
    expect(found).to_contain_text(re.compile("Line 2.*brown eyes.*Line 1.*green eyes"))
    found.get_by_text("Dismiss").click()
    expect(found).to_have_count(0)
    page.reload()
    expect(page.locator(".line")).to_have_count(2)
    expect(page.locator("#continuity")).to_be_hidden()

    page.keyboard.press("Control+k")
    page.fill("#query", "green")
    page.locator("#hits").get_by_text("green eyes").click()
    page.keyboard.press("Enter")
    page.get_by_label("Line 1").fill("Mara had a green coat.")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".line .passage").first).to_have_text("Mara had a green coat.")
    page.keyboard.press("Control+k")
    expect(page.locator("#hits")).to_contain_text("green coat")
    expect(page.locator("#hits")).not_to_contain_text("green eyes")


def test_slow_searches_leave_a_connection_for_saving(visit, monkeypatch):
    asked, release = [], threading.Event()

    def slow(_index, _story_id, query, *_):
        asked.append(query)
        release.wait(300)
        return []

    monkeypatch.setattr("lore_assets.web.writing.retrieve", slow)
    page = visit(Scripted())
    try:
        page.keyboard.press("Control+k")
        for length in range(1, 8):
            page.fill("#query", query := "lantern"[:length])
            page.press("#query", "Enter")
            eventually(lambda query=query: query in asked, "the search to reach the server", seconds=20)
        page.evaluate("document.querySelector('#search-dialog').close()")
        sign(page, "It rained.")
    finally:
        release.set()


CONTRAST = """(node) => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, at) => sum + value * [0.2126, 0.7152, 0.0722][at], 0.05);
  return light(getComputedStyle(document.body).backgroundColor) / light(getComputedStyle(node).color);
}"""


def test_lore_and_versions_on_a_phone(visit):
    release = threading.Event()
    page = visit(
        Scripted(
            lambda asked: obliging(asked).replace("row.", "rowed.") if "Draft" not in asked or release.wait(60) else ""
        )
    )
    page.set_viewport_size({"width": 360, "height": 640})
    page.click("#story-name")
    page.click("#rename-story")
    page.fill("#ask-answer", "Соль и ветер")
    page.click("#ask-yes")
    sign(page, "\n\n".join(["Odile row."] * 12))
    book = {
        "entries": [
            {"key": [name], "comment": f"{name} ({kind})", "content": "Grey. " * 40, "constant": True}
            for name, kind in [("Odile", "character"), ("Quenby", "location")]
        ]
    }
    page.set_input_files(
        "#lorebook-file", {"name": "a.json", "mimeType": "application/json", "buffer": json.dumps(book).encode()}
    )
    expect(page.locator("#toast")).to_have_text("Imported 2 entries.")

    visit.app.state.studio.settings = LoreSettings(lore_context_tokens=90)
    suggest(page, "The tide came in.")
    expect(page.locator("#left-out")).to_contain_text("no room for the pinned lore of Quenby")

    page.keyboard.press("Alt+2")
    assert page.locator(".entry.location h3 button").evaluate(CONTRAST) >= 4.5
    page.locator(".entry.character h3 button").click()
    expect(page.get_by_role("button", name="Save")).to_be_in_viewport(ratio=1)
    page.get_by_label("Name", exact=True).fill("Quenby")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#ask-question")).to_contain_text("Merge Odile")
    expect(page.locator(".entry")).to_have_count(2)
    page.click("#ask-yes")
    expect(page.locator(".entry")).to_have_count(1)

    page.get_by_role("link", name="Versions").click()
    with page.expect_request("**/canonicalize*"):
        page.click("#canonicalize")
    page.reload()
    expect(page.locator("#canonicalize")).to_contain_text("Polishing")
    release.set()
    page.get_by_text("Show changes").click()
    expect(page.locator("#version del").first).to_have_text("row")
    expect(page.locator("#version ins").first).to_have_text("rowed")

    page.click("#story-name")
    with page.expect_download() as download:
        page.get_by_text("Export the story as Markdown").click()
    assert download.value.suggested_filename == "соль-и-ветер.md"
