"""Worlds exported for other players, and played in them: ink in inkjs, Twee in Harlowe, and the page in a browser."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from sweepweave_assets.configs import ConfigSpace
from sweepweave_assets.publishing.stories.ink import ink
from sweepweave_assets.publishing.stories.notation import Notation
from sweepweave_assets.publishing.stories.twee import twee
from sweepweave_assets.story import Draft
from sweepweave_assets.storyworld import Playthrough, play, read_world, world_from
from tests.ferry import FERRY, ferry, parts
from tests.tools.form_server import fill_draft
from tests.tools.programs import ROOT, TOOLS, program
from tests.tools.world_builder import assign, compare, one_step, operator, read, versionless

pytestmark = pytest.mark.services

CONFORMANCE = Path(__file__).parents[3] / "fixtures" / "conformance"
MARKUP = [
    '* + - = ~ (a) -> END <> <- {x|y} [a] [[b]] # tag // no /* comment */ \\ "q"',
    "''b'' **c** $x _y `z` (set: $a to 1)",
    ":: Start <script>window.ran = 1</script> &amp; ~~s~~ ^^t^^ |n>[h] ==> שלום 物語",
    "VAR x = 1",
    "0. ---",
]


@pytest.fixture(scope="module")
def node():
    """Run one of the scripts in tools/story_players, which are installed with their packages on first use."""
    folder = TOOLS / "story_players"
    shutil.copytree(ROOT / "tests" / "tools" / "story_players", folder, dirs_exist_ok=True)
    install = [program("npm"), "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(install, cwd=folder, check=True, capture_output=True)

    def run(script, *arguments, given=None):
        command = [program("node"), folder / script, *arguments]
        done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def at_random(story, count):
    chance, runs = random.Random(0), [Playthrough(story) for _ in range(count)]
    for run in runs:
        while not run.end:
            run.choose(chance.choice(run.open_choices))
    return story, [run.choices for run in runs]


@pytest.fixture(scope="module")
def cases():
    """Worlds with choices to make. test_conformance holds our player to the engine on the recorded ones."""
    marked = ferry()
    texts = (part for kind in ("scene", "option", "reaction") for part in parts(marked, kind).values())
    for number, part in enumerate(texts):
        part["title"] = part["text_script"]["value"] = MARKUP[number % len(MARKUP)]
    product = operator("Multiplication", read(), operator("If Then", compare("EQUALS", read(), 0.5), read("y"), 1e-7))
    written = world_from(fill_draft(Draft(next(iter(ConfigSpace().draw(1, 0, "x"))))).compile())
    others = written, world_from(marked), world_from(versionless(one_step(assign(product))))
    return [
        (
            read_world(path.with_name(path.name.replace(".runs", ""))),
            [run["choices"] for run in json.loads(path.read_text())],
        )
        for path in sorted(CONFORMANCE.glob("*.runs.json"))
    ] + [at_random(story, 4) for story in others]


def turns(story, choices):
    """For each turn, the playthrough so far and the place of its next choice among the open ones."""
    for turn in range(len(choices) + 1):
        run = play(story, choices[:turn])
        yield run, run.open_choices.index(choices[turn]) if turn < len(choices) else None


def labels(run):
    return [offer.option.text for offer in run.offers if offer.open]


def variables(story, sigil=""):
    return type("Names", (Notation,), {"call": None})(story, sigil).values


def test_ink_plays_as_the_engine_does(node, cases):
    given = [
        {
            "source": ink(story),
            "runs": [[place for _, place in turns(story, choices)][:-1] for choices in runs],
            "variables": variables(story),
        }
        for story, runs in cases
    ]
    for (story, runs), results in zip(cases, json.loads(node("play_ink.js", given=given)), strict=True):
        for choices, result in zip(runs, results, strict=True):
            for (run, _), turn in zip(turns(story, choices), result["turns"], strict=True):
                told = (item.text for item in (*run.reactions[-1:], run.encounter) if item)
                said = [line for text in told for line in text.splitlines() if line]
                said += [f"{offer.option.text} (locked)" for offer in run.offers if offer.visible and not offer.open]
                assert ([*filter(None, turn["text"].splitlines())], turn["choices"]) == (said, labels(run))
            assert result["values"] == pytest.approx(run.values, abs=1e-9)


# Harlowe draws a passage in the frame after a click, and fades the one before it out.
PLAY_TWEE = """async (places) => {
  const passage = () => [...document.querySelectorAll("tw-passage")].at(-1);
  const links = () => [...passage().querySelectorAll("tw-link")];
  const follow = async (place) => {
    const before = passage();
    if (!links()[place]) throw new Error(before.innerHTML);
    links()[place].click();
    while (passage() === before || !passage()) await new Promise((resolve) => setTimeout(resolve));
    const errors = [...passage().querySelectorAll("tw-error")].map((error) => error.textContent);
    return { text: passage().textContent, choices: links().map((link) => link.textContent), errors };
  };
  const seen = [await follow(0)];
  for (const place of places) seen.push(await follow(place), await follow(0));
  return seen;
}"""


def test_twee_plays_in_harlowe_as_the_engine_does(node, cases, browser, tmp_path):
    paths = [tmp_path / f"{number}.twee" for number in range(len(cases))]
    for path, (story, _) in zip(paths, cases, strict=True):
        shown = "".join(f"(print: {name});" for name in variables(story, "$"))
        path.write_text(f"{twee(story)}\n:: Values [footer]\n@@{shown}\n", encoding="utf-8")
    node("compile_twee.js", *paths)
    page = browser.new_page(offline=True)
    for path, (story, runs) in zip(paths, cases, strict=True):
        for choices in sorted(runs, key=len)[-1:]:
            page.goto(f"{path.as_uri()}.html")
            page.wait_for_selector("tw-link")
            steps = list(turns(story, choices))
            seen = page.evaluate(PLAY_TWEE, [place for _, place in steps][:-1])
            page.evaluate("sessionStorage.clear()")
            assert [error for turn in seen for error in turn["errors"]] == []
            for (run, _), scene, outcome in zip(steps, seen[::2], [None, *seen[1::2]], strict=True):
                assert (run.encounter.text if run.encounter else "The end.").replace("\n", "") in scene["text"]
                assert scene["choices"] == labels(run)
                assert outcome is None or run.reactions[-1].text in outcome["text"]
            values = seen[-1]["text"].rpartition("@@")[2].strip().split(";")[:-1]
            assert list(map(float, values)) == pytest.approx(run.values, abs=1e-9)
            assert page.evaluate("window.ran") is None


def test_the_page_for_players_tells_the_story_alone_and_keeps_its_place(cli, browser, tmp_path):
    cli("export", FERRY, "--to", tmp_path / "out", "--format", "html")
    story, page = read_world(FERRY), browser.new_page(offline=True, reduced_motion="reduce")
    page.goto((tmp_path / "out" / "ferry.html").as_uri())

    def scenes():
        return page.locator(".scene").all_inner_texts()

    assert scenes() == [story.encounters[0].text]
    assert not any(word in page.inner_text("body") for word in ("%", *(item.title for item in story.encounters[1:])))
    page.keyboard.press("2")
    page.get_by_role("button", name="Save").click()
    page.locator(".choice").first.dblclick()
    page.reload()
    assert scenes() == [item.text for item in play(story, [1, play(story, [1]).open_choices[0]]).encounters]
    page.get_by_role("button", name="Restart").click()
    assert len(scenes()) == 1
    page.get_by_role("button", name="Load").click()
    assert page.locator(".chosen").all_inner_texts() == [story.encounters[0].options[1].text]
