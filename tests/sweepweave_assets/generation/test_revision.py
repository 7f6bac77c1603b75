import json

import pytest

from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.generation import revision
from sweepweave_assets.generation.drafting import Draft
from sweepweave_assets.scoring.reader import Flaw, Mark
from tests.sweepweave_assets.generation.drafting.test_draft import config_of
from tests.tools.clients import tables
from tests.tools.form_server import answer, completion, fill_draft

WHOLE = fill_draft(Draft(config_of(encounters=5)))
STEP = "scene_1_o1_r1"


@pytest.fixture(autouse=True)
def reader(monkeypatch):
    """Finds a flaw in any passage that mentions a walrus, and marks it down for each."""

    def mark(excerpt):
        count = excerpt.text.count("walrus")
        return Mark(1 / (1 + count), (Flaw(excerpt.id, "absurd", "A walrus."),) * bool(count))

    monkeypatch.setattr(revision, "read", lambda excerpts: [mark(excerpt) for excerpt in excerpts])


def with_walruses(count):
    form = WHOLE.step(STEP).form
    return form.write(form.read(WHOLE.replies[STEP]) | {form.fields[-1].label: "Look. A" + " walrus" * count + "."})


@pytest.mark.parametrize(
    ("rewrites", "walruses", "asked", "chosen"),
    [(0, [1], 1, 0), (3, [0], 1, 0), (3, [2, 0], 2, 1), (2, [2, 1, 3], 3, 1), (2, [None, 1, None], 3, 1)],
)
def test_a_step_is_asked_again_while_it_is_flawed_and_the_best_try_is_kept(rewrites, walruses, asked, chosen):
    draft = Draft(WHOLE.config, replies={key: WHOLE.replies[key] for key in ("premise", "outline", "scene_1")})
    choosing, replies, failed, tried = revision.Revision(draft, rewrites), {}, set(), []
    while names := [name for name in choosing.pending(replies, failed) if revision.step_of(name) == STEP]:
        count = walruses[len(tried)]
        tried += names
        if count is None:
            failed.add(names[0])
        else:
            replies[names[0]] = with_walruses(count)
    assert len(tried) == asked
    assert (choosing.chosen[STEP], draft.replies[STEP]) == (tried[chosen], replies[tried[chosen]])


def test_a_batch_keeps_the_losers_with_their_marks_and_recovers_from_a_cut_reply(cli, form_server, tmp_path):
    seen = set()

    async def first_tries_go_wrong(body):
        prompt, text = body["messages"][-1]["content"], answer(body)
        first, _ = prompt not in seen, seen.add(prompt)
        if first and "How it ends" in text:
            return completion(text[:20], "length")
        return (
            completion(text.replace("Result: ", "Result: A walrus and "))
            if first and text.startswith("Result")
            else None
        )

    form_server.fault = first_tries_go_wrong
    (tmp_path / "tries.yaml").write_text("size: 1\nencounters: 5\nrewrites: 2")
    cli("run", tmp_path / "tries.yaml")
    [row] = tables[GENERATIONS].rows("tries")
    assert row["status"] == "ok" and "walrus" not in row["world"]
    assert len(json.loads(row["world"])["encounters"]) == 5
    chosen = {revision.step_of(turn["step"]): turn for turn in row["turns"] if turn["chosen"]}
    losers = [turn for turn in row["turns"] if "walrus" in turn["completion"]]
    assert losers and any(turn["status"] == "truncated" for turn in row["turns"])
    for loser in losers:
        winner = chosen[revision.step_of(loser["step"])]
        assert winner["messages"] == loser["messages"] and winner["mark"] > loser["mark"]
        assert "absurd: A walrus." in loser["flaws"] and not loser["chosen"]
