"""Revising in a real browser: by mouse and keyboard on a laptop, and by buttons on a phone."""

import re

import pytest
from playwright.sync_api import expect

from tests.lore_assets.stand_ins import Scripted
from tests.lore_assets.web.test_page import sign, suggest

pytestmark = pytest.mark.services

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 360, "height": 640}


def load(page, *paragraphs):
    page.set_input_files(
        "#file", {"name": "a.md", "mimeType": "text/plain", "buffer": "\n\n".join(paragraphs).encode()}
    )
    expect(page.locator("#toast")).to_contain_text("Imported")


def line(page, text):
    return page.locator(".line", has_text=text)


def reads(page, *texts):
    expect(page.locator(".line .passage")).to_have_text(list(texts))


def press(page, name):
    button = page.get_by_role("button", name=name, exact=True)
    expect(button).to_be_in_viewport(ratio=1)
    button.click()


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_revising_by_buttons(visit, size):
    page = visit(Scripted())
    page.set_viewport_size(size)
    load(page, "## One", "Ash. Birch.", "Elm.", "## Two", "Fir.")

    line(page, "Ash.").click()
    press(page, "Insert below")
    sign(page, "Cedar.")
    press(page, "Scene break")
    reads(page, "One", "Ash. Birch.", "Cedar.", "* * *", "Elm.", "Two", "Fir.")
    press(page, "Back to the end")

    line(page, "Ash.").click()
    press(page, "Revise")
    page.get_by_label("Line 2").evaluate("box => box.setSelectionRange(4, 4)")
    press(page, "Split here")
    expect(page.locator("#selected")).to_have_text("line 3")
    press(page, "Join")
    reads(page, "One", "Ash.", "Birch. Cedar.", "* * *", "Elm.", "Two", "Fir.")

    line(page, "Elm.").click()
    press(page, "Move…")
    line(page, "Ash.").click()
    press(page, "Put above")
    reads(page, "One", "Elm.", "Ash.", "Birch. Cedar.", "* * *", "Two", "Fir.")
    press(page, "Chapter")
    press(page, "Move down")
    reads(page, "Two", "Fir.", "One", "Elm.", "Ash.", "Birch. Cedar.", "* * *")
    press(page, "Delete")
    reads(page, "Two", "Fir.")
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]

    for _ in range(7):
        press(page, "Undo")
    reads(page, "One", "Ash. Birch.", "Elm.", "Two", "Fir.")
    press(page, "Redo")
    reads(page, "One", "Ash. Birch.", "Cedar.", "Elm.", "Two", "Fir.")


def test_revising_by_keys_and_by_dragging(visit):
    page = visit(Scripted())
    page.set_viewport_size(LAPTOP)
    load(page, "## One", "Ash.", "Birch.", "## Two", "Elm.", "Fir.")

    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    keys("ArrowUp", "Shift+ArrowUp", "Alt+ArrowUp", "Alt+ArrowUp")
    reads(page, "One", "Ash.", "Elm.", "Fir.", "Birch.", "Two")
    keys("Control+z", "Control+z")
    reads(page, "One", "Ash.", "Birch.", "Two", "Elm.", "Fir.")
    keys("Home", "Shift+I")
    expect(page.locator("#place-name")).to_have_text("Inserting at the start")
    sign(page, "Acorn.")
    keys("ArrowUp", "Control+x", "End", "Control+v")
    reads(page, "One", "Ash.", "Birch.", "Two", "Elm.", "Fir.", "Acorn.")

    keys("Enter", "End", "!", "Escape")
    expect(page.locator("#ask-question")).to_contain_text("Discard")
    keys("Escape")
    expect(page.get_by_label("Line 7")).to_be_focused()
    keys("Control+Enter")
    reads(page, "One", "Ash.", "Birch.", "Two", "Elm.", "Fir.", "Acorn.!")

    top = {"x": 40, "y": 2}
    line(page, "Birch.").locator(".grip").drag_to(line(page, "Ash."), target_position=top)
    reads(page, "One", "Birch.", "Ash.", "Two", "Elm.", "Fir.", "Acorn.!")
    line(page, "Two").locator(".grip").drag_to(line(page, "One"), target_position=top)
    reads(page, "Two", "Elm.", "Fir.", "Acorn.!", "One", "Birch.", "Ash.")
    page.get_by_role("link", name="Outline").click()
    press(page, "Move One up")
    expect(page.locator(".chapter .name-of")).to_have_text(["One", "Two"])


def test_a_real_models_suggestion_between_two_lines(visit, small_model):
    page = visit(small_model)
    load(page, "Odile lit the lamp.", "By morning the ferry was gone.")
    line(page, "Odile").click()
    press(page, "Insert below")
    page.fill("#wish", "A storm rises")
    page.reload()
    expect(page.locator("#wish")).to_have_value("A storm rises")
    page.press("#wish", "Enter")
    expect(page.locator("#composer-state")).to_have_text("Not yet signed")
    expect(page.locator("#excerpts")).to_contain_text(re.compile("lines before.*lit the lamp.*lines after.*was gone"))
    page.click("#sign")
    expect(page.locator(".line").nth(1)).to_have_attribute("data-origin", "suggested")
    expect(page.locator(".line").last).to_contain_text("By morning")


def test_two_suggestions_in_one_draft_are_the_models_and_a_replaced_one_is_the_writers(visit):
    offers = iter(["It rained.", "It snowed.", "It hailed on the roof."])
    page = visit(Scripted(lambda _: next(offers)))
    suggest(page, "It rained.")
    page.locator("#draft").press_sequentially("\n\n")
    suggest(page, "It rained.\n\nIt snowed.")
    page.click("#sign")
    expect(page.locator("#draft")).to_have_value("")
    suggest(page, "It hailed on the roof.")
    sign(page, "Odile slept.")
    assert page.locator(".line").evaluate_all("all => all.map((one) => one.dataset.origin)") == [
        "suggested",
        "suggested",
        "own",
    ]


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_renaming_with_a_preview_and_restoring_a_deleted_entry(visit, size):
    page = visit(Scripted())
    page.set_viewport_size(size)
    load(page, "Mara Voss rowed.", "Then Mara slept.", "They lived in Mara Street.")
    page.keyboard.press("Alt+2")
    page.click("#add-entry")
    page.get_by_label("Name", exact=True).fill("Mara Voss")
    page.get_by_label("Also called").fill("Mara")
    press(page, "Save")
    press(page, "Mara Voss")
    press(page, "Rename throughout…")
    page.fill("#new-name", "Lena Voss")
    expect(page.locator("#rename-lines ins")).to_have_text(["Lena"] * 3)
    page.locator(".renamed", has_text="Street").get_by_role("checkbox").uncheck()
    press(page, "Rename in 2 lines")
    reads(page, "Lena Voss rowed.", "Then Lena slept.", "They lived in Mara Street.")

    press(page, "Lena Voss")
    press(page, "Delete")
    page.get_by_text("1 deleted entry").click()
    press(page, "Restore Lena Voss")
    expect(page.locator(".entry h3")).to_have_text("Lena Voss")


def test_a_long_story_is_drawn_a_window_at_a_time_and_a_change_downloads_only_its_line(visit):
    page = visit(Scripted())
    load(page, *(f"## Part {n // 200}" if n % 200 == 0 else f"Wave {n} broke." for n in range(600)))
    expect(line(page, "Wave 599 ")).to_be_in_viewport()
    page.select_option("#go-to", label="Part 1")
    expect(line(page, "Part 1")).to_be_in_viewport()
    expect(page.locator(".line")).to_have_count(150)
    with page.expect_response("**/story/lines?*") as fetched:
        line(page, "Wave 201 ").click()
        page.keyboard.press("j")
    assert [one["text"] for one in fetched.value.json()] == ["Wave 201 broke. Wave 202 broke."]
    expect(line(page, "Part 1")).to_be_in_viewport()
    page.evaluate("scroller.scrollTop = 0")
    expect(line(page, "Wave 100 ")).to_be_attached()
    expect(line(page, "Wave 126 ")).to_be_in_viewport()


def test_the_first_page_is_a_story_in_use_and_search_says_when_nothing_matches(visit):
    page = visit(Scripted())
    page.click("#story-name")
    page.click("#new-story")
    page.fill("#ask-answer", "Salt")
    with page.expect_navigation():
        page.click("#ask-yes")
    expect(page.locator("#title")).to_have_text("Salt")
    sign(page, "The ferry left at dawn.")
    page = visit()
    expect(page.locator("#title")).to_have_text("Salt")
    page.keyboard.press("Control+k")
    page.fill("#query", "quantum chromodynamics")
    expect(page.locator("#hits")).to_have_text("Nothing in the story matches “quantum chromodynamics”.")
