"""The review page in a real browser, behind `branchwork serve`."""

import os
import re
from unittest.mock import patch

import pytest
from playwright.sync_api import expect

from tests.tools.form_server import FormServer

pytestmark = pytest.mark.services

WORDS = "Fog swallowed the <b>far bank</b>, and the old ferryman shipped his oars to listen for the lighthouse bell."


@pytest.fixture
def batch(cli, tmp_path):
    (tmp_path / "b.yaml").write_text("size: 3\nthreshold: 0\nrewrites: 0\n")
    with FormServer() as server, patch.dict(os.environ, BRANCHWORK_MODEL_URL=server.url):
        cli("run", tmp_path / "b.yaml")


def test_from_a_run_through_decisions_and_an_edit_to_export_and_search(batch, cli, spawn, request, tmp_path):
    browser = request.getfixturevalue("browser")  # Its event loop would keep the mock server from starting.
    server = spawn("serve", "--port", 0, "--no-schedules")
    address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
    page, troubles = browser.new_page(reduced_motion="reduce"), []
    page.set_default_timeout(120_000)
    expect.set_options(timeout=120_000)
    page.on("pageerror", troubles.append)
    page.on("console", troubles.append)

    def opened():
        return page.locator("#world header code").last

    page.goto(f"{address}/review")
    expect(page.locator("#total")).to_have_text("3 worlds")
    page.get_by_role("link", name="b", exact=True).click()
    page.wait_for_url("**/?batch=b")
    expect(page.locator("#total")).to_have_text("3 worlds")
    page.keyboard.press("j")
    rejected = opened().inner_text()
    page.keyboard.press("r")
    expect(opened()).not_to_have_text(rejected)
    page.keyboard.press("u")
    expect(page.locator("#toast")).to_contain_text("Undid the rejection")
    expect(opened()).to_have_text(rejected)
    page.keyboard.press("r")
    expect(opened()).not_to_have_text(rejected)
    edited = opened().inner_text()

    page.reload()
    expect(opened()).to_have_text(edited)
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "e"):
        page.keyboard.press(key)
    page.locator("dialog textarea").fill(WORDS)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".passage.edited .prose")).to_have_text(WORDS)
    expect(page.locator("#world header")).to_contain_text("edited since it was scored")
    page.keyboard.press("p")
    page.keyboard.press("1")
    expect(page.locator(".controls .muted")).to_have_text("1 choice")

    cli("export", "b", "--to", tmp_path / "out")
    files = {path.stem: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert len(files) == 2 and rejected not in files and WORDS in files[edited]
    cli("review", "--apply")
    expect(page.locator("#world header")).not_to_contain_text("edited since it was scored")
    expect(page.locator("#applying")).to_be_empty()
    hits = cli("search", WORDS, "--batch", "b", "--json").lines
    assert hits[0]["world_id"] == edited and rejected not in {hit["world_id"] for hit in hits}

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="List").click()
    expect(page.locator("#batches")).to_contain_text("0% (too kind 1, too harsh 0)")
    assert page.request.get(f"{address}/reports/sweepweave/b.html").ok
    assert page.request.post(f"{address}/review/api/worlds/{edited}/undo", headers={"Origin": "null"}).status == 403
    assert troubles == []
