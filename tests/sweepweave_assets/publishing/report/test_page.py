"""The page in a real browser."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from sweepweave_assets.publishing.report.batch import write_report
from sweepweave_assets.publishing.report.exhibit import Exhibit
from sweepweave_assets.publishing.report.page import player_page, world_page
from sweepweave_assets.publishing.report.playable import playable
from sweepweave_assets.story import Draft, compile_story
from sweepweave_assets.storyworld import Playthrough, play, read_world, world_from
from sweepweave_assets.storyworld.facts import facts_needed, facts_set, original_id
from tests.ferry import FERRY, ferry, parts
from tests.sweepweave_assets.story.stories import config_of
from tests.tools.clients import tables
from tests.tools.faulty_worlds import FAULTS
from tests.tools.form_server import fill_draft
from tests.tools.stored_batch import CONFIG, judged, mixed_rows, store_batch
from tests.tools.world_builder import assign, encounter, one_step, operator, option, read, versionless, world

pytestmark = pytest.mark.services

CONFORMANCE = Path(__file__).parents[3] / "fixtures" / "conformance"
MARKUP = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!-- &amp; \u2028 שלום 物語"
REPLAY = """([story, runs]) => runs.map((choices) => {
  const run = new Playthrough(JSON.parse(story), choices);
  return { path: run.path, reactions: run.steps.map((step) => step.reaction.index), values: run.values, end: run.end };
})"""


@pytest.fixture
def visit(browser):
    """Open a page offline. It must raise no error and ask for nothing but itself."""
    page, troubles = browser.new_page(offline=True, reduced_motion="reduce"), []
    page.set_default_timeout(20_000)
    page.on("pageerror", troubles.append)
    page.on("console", troubles.append)
    page.on("request", lambda request: request.is_navigation_request() or troubles.append(request.url))

    def open_page(path):
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert troubles == []


@pytest.fixture
def view(visit, tmp_path):
    def view_world(story):
        (tmp_path / "page.html").write_text(world_page(Exhibit.of(story, "world.json")), encoding="utf-8")
        return visit(tmp_path / "page.html")

    return view_world


def replayed(page, story, runs):
    return page.evaluate(REPLAY, [json.dumps(playable(story)), runs])


def test_the_player_reproduces_every_run_recorded_from_the_engine(view):
    page, records = view(read_world(FERRY)), sorted(CONFORMANCE.glob("*.runs.json"))
    assert len(records) == 23
    for path in records:
        story, runs = read_world(path.with_name(path.name.replace(".runs", ""))), json.loads(path.read_text())
        for run, got in zip(runs, replayed(page, story, [run["choices"] for run in runs]), strict=True):
            assert [story.encounters[index].id for index in got["path"]] == run["encounters"], path.name
            assert [story.reactions[index].id for index in got["reactions"]] == run["reactions"], path.name
            assert (got["end"] or "choices_exhausted") == run["end"], path.name
            for slot, value in zip(story.slots, got["values"], strict=True):
                recorded = run["final"][slot.character][slot.property]
                for other in slot.about:
                    recorded = recorded[other]
                assert value == pytest.approx(recorded, abs=1e-9), path.name


def assert_plays_as_in_python(page, story):
    chance, runs = random.Random(0), [Playthrough(story) for _ in range(10)]
    for run in runs:
        while not run.end and len(run.choices) < 150:
            run.choose(chance.choice(run.open_choices))
    assert replayed(page, story, [run.choices for run in runs]) == [
        {
            "path": [item.index for item in run.encounters],
            "reactions": [item.index for item in run.reactions],
            "values": run.values,
            "end": run.end,
        }
        for run in runs
    ]


def test_the_player_agrees_with_ours_on_every_dialect(view):
    page = view(read_world(FERRY))
    product = one_step(assign(operator("Multiplication", read(), read("y"))))
    for document in (product, *(document for document, _, _ in FAULTS.values())):
        assert_plays_as_in_python(page, world_from(document))


def test_real_files_are_drawn_and_play_as_in_our_player(view, shared):
    for path in sorted((shared / "sweepweave" / "community").glob("*.json")):
        story = read_world(path)
        page = view(story)
        assert page.locator(".node.current").count() == 1
        assert_plays_as_in_python(page, story)


def test_a_world_is_played_to_an_ending(view):
    story = read_world(FERRY)
    page, expected = view(story), play(story)
    trust = page.locator(".value .figure").first
    assert trust.inner_text() == "0.00"
    while not expected.end:
        assert page.inner_text(".story h3") == page.inner_text(".node.current") == expected.encounter.title
        assert page.locator(".choice:enabled").count() == len(expected.open_choices)
        page.locator(".choice").first.click()
        assert expected.choose(expected.open_choices[0]).text == page.inner_text(".outcome .prose")
        assert float(trust.inner_text()) == pytest.approx(expected.values[0], abs=0.005)
    assert float(trust.inner_text()) > 0 and page.inner_text(".closing") == "The end."
    assert expected.encounter.title in page.inner_text(".endings .moved")
    assert page.locator(".node.walked").count() == len(expected.encounters) == page.locator(".edge.walked").count() + 1

    page.get_by_role("button", name="Back").click()
    assert page.inner_text(".story h3") == expected.encounters[-2].title
    page.get_by_role("button", name="Start again").click()
    assert trust.inner_text() == "0.00"
    page.keyboard.press("2")
    assert page.inner_text(".chosen") == story.encounters[0].options[1].text


def test_facts_are_shown_by_name_and_a_scenes_clones_are_one_scene(view):
    story = fill_draft(Draft(config_of(encounters=14, shape="braid"))).story
    for name, fact in story.facts.items():
        fact.text = f"You did {name} {MARKUP}"
    compiled = world_from(compile_story(story))
    scenes = {original_id(item.id) for item in compiled.encounters}
    page, run = view(compiled), Playthrough(compiled)
    assert page.locator(".node").count() == len(scenes) < len(compiled.encounters)
    assert f"{len(scenes)} encounters" in page.inner_text(".world header") and "You did" not in page.inner_text(
        ".gauges"
    )
    held = set()
    while not run.end:
        page.locator(".choice:enabled").first.click()
        made_true = facts_set(compiled, run.choose(run.open_choices[0]))
        held |= set(made_true)
        assert page.locator(".outcome .fact").all_text_contents() == [f"now: {name}" for name in made_true]
        assert set(page.locator(".facts .holds").all_text_contents()) == held
        assert page.inner_text(".node.current") == run.encounter.title
    assert held and page.locator(".endings .moved").count() == 1

    page.get_by_role("button", name="Script").click()
    assert page.locator(".of-scene").count() == len(compiled.encounters)
    assert page.locator(".of-option").count() < len(compiled.options)
    for clone in (item for item in compiled.encounters if item.id not in scenes):
        needs = [f"{'if' if holds else 'unless'}: {name}" for name, holds in facts_needed(compiled, clone).items()]
        assert page.locator(f'[data-passage="scene:{clone.id}"] .fact').all_text_contents() == needs != []


def test_a_story_that_is_stuck_or_cannot_start_says_so(view):
    page = view(world_from(world(encounter("dock", option("hidden", visible=False), option("no", performable=False)))))
    assert page.locator(".choice").all_inner_texts() == ["Try no."] and page.is_disabled(".choice")
    assert "stuck" in page.inner_text(".closing") and "locked out" in page.inner_text(".endings")
    assert "cannot start" in view(world_from(world(encounter("dock", acceptable=False)))).inner_text(".closing")


def test_dead_ends_and_files_that_would_not_load_are_marked(view):
    page = view(world_from(versionless(world(encounter("dock", option("go", to="dekc"))))))
    assert "dead end" in page.inner_text(".endings") and "dominant" not in page.inner_text(".endings")
    assert (page.locator(".node.fault").count(), page.locator(".node.ending").count()) == (1, 0)
    assert all(words in page.inner_text("header .notice") for words in ("would not load", "1 fault", "repair"))


def test_one_press_or_double_click_is_one_choice_and_a_reload_keeps_the_place(visit):
    store_batch("b", mixed_rows())
    page = visit(write_report(tables, "b"))
    page.get_by_role("button", name="Barely").click()
    page.keyboard.press("1")
    page.locator(".choice").first.dblclick()
    page.reload()
    assert (page.inner_text(".world h2"), page.inner_text(".controls .muted")) == ("Barely", "2 choices")


def test_a_saved_game_outlasts_exporting_again_after_an_edit(visit, tmp_path):
    def exported(document):
        (tmp_path / "story.html").write_text(player_page(world_from(document)), encoding="utf-8")
        return visit(tmp_path / "story.html")

    page, edited = exported(ferry()), ferry()
    page.keyboard.press("2")
    page.get_by_role("button", name="Save").click()
    chosen = page.inner_text(".chosen")
    page.keyboard.press("1")
    assert exported(ferry() | {"storyworld_title": "Another"}).locator(".chosen").count() == 0
    edited["encounters"][0]["text_script"]["value"] = "New words."
    assert exported(edited).locator(".chosen").count() == 2
    page.get_by_role("button", name="Load").click()
    assert (page.inner_text(".scene"), page.locator(".chosen").all_inner_texts()) == ("New words.", [chosen])


def test_flaws_are_shown_on_their_passages_and_files_by_their_paths(visit):
    scene = read_world(FERRY).encounters[2]
    flaws = [{"passage": scene.id, "kind": "stock_phrase", "reason": "It leans on a cliché."}]
    files = [judged(name, source_file=f"/private/{name}/world.json", flaws=flaws) for name in ("act1", "act2")]
    store_batch("b", files)
    page = visit(write_report(tables, "b"))
    page.get_by_role("button", name="act2/world.json").click()
    assert page.locator("header code").all_inner_texts() == ["act2/world.json", files[1]["world_id"]]
    page.get_by_role("button", name="Script").click()
    assert page.inner_text(".flawed").splitlines()[::2] == [scene.text, "stock phrase It leans on a cliché."]
    assert "private" not in page.content()


def test_markup_in_any_text_stays_text(visit):
    marked = ferry()
    for kind in ("scene", "option", "reaction"):
        for part in parts(marked, kind).values():
            part["title"] = part["text_script"]["value"] = MARKUP
    marked["about_text"]["value"] = marked["characters"][0]["name"] = MARKUP
    marked["authored_properties"][0]["property_name"] = MARKUP
    config = replace(CONFIG, setting=MARKUP, themes=(MARKUP,))
    store_batch("b", [judged(MARKUP, world=marked, config=config, model=MARKUP, revision=f'"{MARKUP}')])
    page = visit(write_report(tables, "b"))
    page.locator(".choice").first.click()
    places = ".world h2, .scene.prose, .chosen, .outcome .prose, .words, .node, #shelf b, #coverage .label"
    assert set(page.locator(places).all_text_contents()) == {MARKUP}
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_a_batch_is_browsed_on_a_desk_and_on_a_phone(visit):
    store_batch("b", mixed_rows())
    page = visit(write_report(tables, "b"))
    assert page.locator(".funnel b").all_inner_texts() == ["8", "6", "5", "4", "3"]
    for width in (1360, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.get_by_role("button", name="Middling").click()
        assert "a salt mine" in page.inner_text(".world header") and page.locator(".choice").count() > 1
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.get_by_role("button", name="Lost").click()
        assert page.get_by_text("Lost has a flaw.").is_visible() and page.locator(".choice").count() == 0
