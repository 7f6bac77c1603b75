"""The explorer in a real browser, mounted and guarded as `branchwork serve` has it."""

import re
import threading
from datetime import date

import pytest
import uvicorn
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from branchwork.server.guard import Guard
from branchwork.server.server import address, listen
from branchwork_resources.errors import TransientError
from branchwork_resources.files import write_text
from branchwork_resources.records import Record
from psychohistory_assets.answering.asking import answer
from psychohistory_assets.answering.resolving import resolve
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.timelines import Passage
from psychohistory_assets.evaluation.location import report_path
from psychohistory_assets.forecasting.notes import Notes
from psychohistory_assets.forecasting.prompts import write_open
from psychohistory_assets.training.checkpoints import CHECKPOINTS, store
from psychohistory_assets.web import create_app
from tests.psychohistory_assets.histories import Scripted, judge_saying, prompt
from tests.tools.clients import models, tables
from tests.tools.programs import eventually

pytestmark = pytest.mark.services
expect.set_options(timeout=120_000)

MARKUP = "<img src=x onerror=alert(1)>"
THREE = write_open([("Prices fall", 0.5), (MARKUP, 0.2), ("Banks fail", 0.1)])


@pytest.fixture
def ask(browser):
    """Ask the page of an app on a model. It must load nothing from elsewhere, raise no error and open no alert."""
    context, listener, problems, served = browser.new_context(), listen("127.0.0.1", 0), [], []
    opened = []
    app = Guard(
        Starlette(routes=[Mount("/forecast", create_app(tables, lambda *asked: opened.append(asked) or served[0]))])
    )
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none"))
    thread, home = threading.Thread(target=server.run, args=[[listener]], daemon=True), address(listener)
    thread.start()

    def ask(model, event, depth):
        served.append(model)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: home in request.url or problems.append(request.url))
        page.goto(f"{home}/forecast")
        expect(page.get_by_label("baseline", exact=True)).to_be_visible()
        page.get_by_label("Depth").select_option(str(depth))
        page.fill("[name=event]", event)
        page.press("[name=event]", "Enter")
        return page

    ask.opened = opened
    yield ask
    context.close()
    server.should_exit = True
    thread.join(60)
    assert problems == []


def test_a_real_model_grows_a_tree(ask, small_model):
    page = ask(small_model, "The central bank raises interest rates", 1)
    expect(page.locator(".likeliest h3")).to_have_text(re.compile(r"Likeliest path: [\d.]+%"))
    expect(page.locator(".likeliest li")).to_have_text(page.locator(".on-path .text").all_inner_texts())


def test_adapters_stand_side_by_side_and_fail_apart(ask):
    for stage, table in CHECKPOINTS.items():
        (folder := store(tables, "crises") / stage).mkdir(parents=True)
        (folder / "adapter_config.json").write_text('{"base_model_name_or_path": "scripted"}')
        (folder / "adapter_model.safetensors").write_text(stage)
        tables[table].replace("crises", [{"base_model": "scripted", "base_revision": "1", "name": folder.name}])
    write_text(report_path(tables, "crises"), "<h1>The report</h1>")
    answers = {None: THREE, str(store(tables, "crises") / "sft"): THREE.replace("50%", "70%")}
    page = ask(Scripted(lambda request: answers.get(request.adapter, TransientError("It is down."))), MARKUP, 2)

    expect(page.locator(".forecast h2")).to_have_text(["crises/baseline", "crises/sft", "crises/grpo"])
    expect(page.locator(".likeliest h3")).to_have_text(["Likeliest path: 25%", "Likeliest path: 49%", ""])
    baseline, sft, grpo = page.locator(".forecast").all()
    expect(grpo.get_by_role("alert")).to_have_text("It is down.")
    expect(baseline.locator(".on-path > .branch small")).to_have_text(["50%", "25%"])
    expect(baseline.locator(".tree > ul > .rest b")).to_have_text("20%")
    expect(baseline.locator(".root")).to_have_text(MARKUP)
    expect(baseline.locator(".text", has_text=MARKUP)).to_have_count(4)
    assert baseline.bounding_box()["y"] == sft.bounding_box()["y"]
    assert set(ask.opened) == {("scripted", "1")}
    names = [card.get_by_role("link", name="JSON").get_attribute("download") for card in (baseline, sft)]
    assert [name.partition("_")[2] for name in names] == [
        f"crises-{s}_undated_seed-0.json" for s in ("baseline", "sft")
    ]
    page.get_by_role("link", name="Report on crises").click()
    expect(page.locator("h1")).to_have_text("The report")


def test_the_tree_shows_while_it_grows_and_stopping_stops_the_model(ask):
    model = Scripted(lambda request: None if "Then:" in prompt(request) else THREE)
    page = ask(model, "Rates rise", 3)
    expect(page.get_by_role("status")).to_have_text("growing: 3 events")
    page.get_by_role("button", name="Stop").dblclick()
    expect(page.get_by_role("status")).to_have_text("stopped")
    expect(page.locator(".tree .text")).to_have_count(4)
    eventually(
        lambda: [future.cancelled() for future in model.futures] == [False, True, True, True], "the model to stop"
    )


def test_a_draw_has_an_address_and_outlasts_going_deeper(ask):
    page = ask(Scripted(lambda request: THREE.replace("Prices fall", f"Prices fall {request.seed}")), "Rates rise", 1)
    top, status = page.locator(".tree .text").first, page.get_by_role("status")
    expect(status).to_have_text("3 events")
    first = top.inner_text()
    page.get_by_role("button", name="Draw again").click()
    expect(top).not_to_have_text(first)
    second = top.inner_text()
    page.get_by_label("Depth").select_option("2")
    page.get_by_role("button", name="Grow the tree").click()
    expect(status).to_have_text("12 events")
    page.reload()
    expect(status).to_have_text("12 events")
    expect(top).to_have_text(second)
    expect(page.locator("[name=event]")).to_have_value("Rates rise")
    page.go_back()
    page.go_back()
    expect(top).to_have_text(first)


def test_the_questions_page_shows_evidence_and_the_track_record(ask, monkeypatch):
    monkeypatch.delenv("BRANCHWORK_MODEL")
    monkeypatch.setattr(type(models), "judge", lambda _: judge_saying(lambda _: "Yes"))
    page = ask(Scripted(lambda _: THREE), "Rates rise", 1)
    page.get_by_role("link", name="Questions").click()
    expect(page.get_by_text("Nothing has been asked yet")).to_be_visible()

    day = date(2025, 3, 1)
    past = Question(
        id="p", text=f"Will the ferry sail? {MARKUP}", asked=date(2025, 1, 1), outcome="No", resolved=date(2025, 2, 1)
    )
    asked = [Question(id=f"q{n}", text=f"Will ferry {n} sail? {MARKUP}", asked=day) for n in range(5)]
    unknown = [Question(id=f"u{n}", text=f"Who wins heat {n}?", asked=day, options=("A", "B")) for n in range(55)]
    notes = Notes(models, [Passage("log.txt:1", day, f"The ferry will sail. {MARKUP}")])
    answer(tables, models, asked, [past], notes, "baseline")
    answer(
        tables,
        models,
        [asked[3].model_copy(update={"asked": date(2025, 3, 8), "crowd": (0.1, 0.9)})],
        [],
        notes,
        "baseline",
    )
    answer(tables, models, unknown, [], Notes(models), "baseline")
    resolve(tables, [Record(0, {"id": f"q{n}", "outcome": int(n > 0), "resolved": "2025-04-01"}) for n in range(5)])
    page.reload()
    expect(page.locator("#standing")).to_contain_text("on 5 resolved, on a scale from 0 (best) to 1")
    expect(page.locator(".stated").first).to_have_text("no evidence")
    expect(page.get_by_role("img", name="Calibration")).to_be_visible()
    expect(page.locator(".question")).to_have_count(50)
    page.get_by_role("link", name="Earlier").click()
    expect(page.locator(".question")).to_have_count(10)
    page.get_by_label("Words or ID").fill("FERRY 3 ")
    page.get_by_label("Which questions").select_option("resolved")
    page.get_by_role("button", name="Find").click()
    expect(page.locator(".stated")).to_have_text([re.compile(r"[89]\d%")])
    page.locator("summary").first.click()
    expect(page.locator(".similar li").first).to_contain_text(
        re.compile(r"No Will the ferry sail\?.*similarity 0\.\d", re.S)
    )
    expect(page.locator(".passages li").first).to_contain_text(MARKUP)
    expect(page.locator(".estimates tr", has_text="Notes").first).to_contain_text(re.compile("scripted.*default", re.S))
    expect(page.locator(".update .estimates tr", has_text="Crowd")).to_contain_text("10%")
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
