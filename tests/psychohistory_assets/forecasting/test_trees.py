from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from aiohttp import web

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Reply
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.cases.case import Seed
from psychohistory_assets.forecasting.prompts import write_open
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.forecasting.trees import grow, grow_fully
from psychohistory_assets.tree import read_tree
from tests.conftest import SMALL_MODEL
from tests.psychohistory_assets.histories import Scripted, prompt
from tests.tools.clients import models, tables
from tests.tools.form_server import FormServer, completion

SEED = Seed(event="The central bank raises interest rates")
TWO = write_open([("Prices fall", 0.9), ("Prices rise", 0.6)])


@pytest.fixture
def uncached(monkeypatch, tmp_path):
    """Replies with a cache of their own, so that the model is really asked."""
    homes = count()

    def replies(model, adapter=None):
        monkeypatch.setenv("BRANCHWORK_HOME", str(tmp_path / str(next(homes))))
        return Replies(Tables(), model, adapter and str(adapter))

    return replies


def test_the_baseline_is_the_same_after_and_during_a_swap(small_model, adapter, uncached):
    def tree(replies):
        return grow_fully(replies, [(SEED, 1)], 2)[0]

    before = tree(uncached(small_model))
    with ThreadPoolExecutor() as threads:
        swapped, during, again = threads.map(tree, [uncached(small_model, a) for a in (adapter, None, adapter)])
    assert before == during == tree(uncached(small_model)) != swapped == again
    assert read_tree(before.as_json()) == before and before.children


def test_each_request_to_vllm_names_its_own_adapter(adapter, uncached, monkeypatch):
    async def answer(body):
        return completion(write_open([(f"Said by {body['model'].split('/')[0][:7]}", 0.5), ("Prices rise", 0.2)]))

    async def load(request):
        server.cards.append({"id": (await request.json())["lora_name"], "parent": SMALL_MODEL})
        return web.Response()

    server = FormServer(fault=answer)
    server.app.router.add_post("/v1/load_lora_adapter", load)
    with server, ThreadPoolExecutor() as threads:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
        with models.open() as model:
            sides = [uncached(model, chosen) for chosen in (None, adapter) * 3]
            trees = list(threads.map(lambda replies: grow_fully(replies, [(SEED, 2)], 2)[0], sides))
    assert [tree.children[0].children[0].event for tree in trees] == ["Said by Hugging", "Said by adapter"] * 3
    assert len(server.cards) == 2


def test_a_tree_of_depth_five_is_well_formed_and_is_not_asked_for_twice():
    model = Scripted(lambda _: TWO)
    [tree] = grow_fully(Replies(tables, model), [(SEED, 5)], 2)
    assert (tree.size(), tree.likeliest_path()) == (63, (pytest.approx(0.6**5), [0] * 5))
    assert grow_fully(Replies(tables, model), [(SEED, 5)], 2) == [tree]
    assert [prompt(request).count("Then:") for request in model.requests] == [d for d in range(5) for _ in range(2**d)]


def test_a_level_is_asked_for_at_once_and_closing_cancels_it():
    model = Scripted(lambda request: None if "Then: Prices rise" in prompt(request) else TWO)
    stages = grow(Replies(tables, model), [(SEED, 3)], 2)
    assert [next(stages)[0].size() for _ in range(3)] == [1, 3, 5]
    stages.close()
    assert [future.cancelled() for future in model.futures] == [False, False, True]


def test_an_event_that_is_said_twice_is_one_branch():
    [tree] = grow_fully(
        Replies(tables, Scripted(lambda _: write_open([("Oil falls", 0.2), ("Oil falls.", 0.3)]))), [(SEED, 1)], 2
    )
    assert [(child.event, child.probability) for child in tree.children] == [("Oil falls", 0.5)]


def test_an_event_that_was_cut_off_is_no_branch():
    cut = "Oil falls" + " and" * 22, 0.6
    answers = iter([write_open([cut, cut]), write_open([cut, ("Oil rises", 0.3)])])
    [tree] = grow_fully(Replies(tables, Scripted(lambda _: next(answers))), [(SEED, 1)], 2)
    assert [(child.event, child.probability) for child in tree.children] == [("Oil rises", 0.3)]


def test_a_bad_reply_is_drawn_again_and_never_kept():
    cut = Reply("Event 1: Pri", "truncated", "it was cut off")
    with pytest.raises(BranchworkError, match=r"failed 3 times.*cut off"):
        grow_fully(Replies(tables, Scripted(lambda _: cut)), [(SEED, 1)], 2)
    answers = iter([cut, TWO])
    model = Scripted(lambda _: next(answers))
    assert grow_fully(Replies(tables, model), [(SEED, 1)], 2)[0].size() == 3
    assert len({request.seed for request in model.requests}) == 2
