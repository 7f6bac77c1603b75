import asyncio
import json
import os
import sys

import pytest
from mcp.client import Client
from mcp.client.stdio import StdioServerParameters, stdio_client

from branchwork_resources.digest import digest
from sweepweave_assets.batch.reviews import REVIEWS
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.mcp_server import create_server
from sweepweave_assets.research.passages import cut_folder, embed_passages, folder_key
from sweepweave_assets.search.transition_index import dynamics_index, meaning_index
from sweepweave_assets.search.transitions import extract_batch
from tests import ferry
from tests.tools.clients import models, tables, vectors

FERRY = ferry.FERRY.read_text()


@pytest.fixture
def corpus():
    tables[GENERATIONS].replace("a", [{"world_id": "fe44", "mode": "import", "status": "ok", "world": FERRY}])
    tables[CORPUS].replace("a", [{"world_id": "fe44", "accepted": True, "world": FERRY}])
    extract_batch(tables, "a", "run")
    dynamics_index(tables, vectors).sync("a")


def answers(target, *calls):
    """Each tool's result, or the text of its error."""

    async def converse():
        async with Client(target) as client:
            results = [await client.call_tool(*call) for call in calls]
            return [result.content[0].text if result.is_error else result.structured_content for result in results]

    return asyncio.run(converse())


def test_the_command_serves_a_client_over_stdio(corpus):
    command = StdioServerParameters(command=sys.executable, args=["-m", "branchwork", "mcp"], env=dict(os.environ))
    missing, similar, fetched, traced, played, both = answers(
        stdio_client(command, errlog=sys.__stderr__),
        ("get_world", {"world_id": "x' OR world_id <> 'x"}),
        ("search_transitions", {"like": "fe44-1", "batches": ["a"]}),
        ("get_world", {"world_id": "fe44"}),
        ("get_lineage", {"world_id": "fe44"}),
        ("rehearse_world", {"world": FERRY, "runs": 500}),
        ("rehearse_world", {"world": FERRY, "world_id": "fe44"}),
    )
    assert "There is no world" in missing and "not both" in both
    assert [hit["transition_id"] for hit in similar["hits"]] == ["fe44-11"]
    assert fetched["world"] == json.loads(FERRY)
    assert traced["world_id"] == "fe44"
    assert set(played["endings"]) == {"stamped", "seized", "mill"} and played["runs"] == 500


def test_a_world_is_served_with_its_edits(corpus):
    edited = json.loads(FERRY) | {"storyworld_title": "Edited"}
    edit = {"review_id": "r", "world_id": "fe44", "original": digest(FERRY), "action": "edit", "at": 1.0}
    tables[REVIEWS].replace("a", [edit | {"changes": [], "world": json.dumps(edited)}])
    assert answers(create_server(tables, models, vectors), ("get_world", {"world_id": "fe44"}))[0]["world"] == edited


def test_the_tools_that_need_a_model_give_results(corpus, tmp_path):
    meaning_index(tables, vectors).sync("a")
    (notes := tmp_path / "notes").mkdir()
    (notes / "tides.txt").write_text("The moon raises two tides a day.")
    (notes / "bread.txt").write_text("Yeast makes dough rise.")
    cut_folder(tables, notes)
    embed_passages(tables, vectors, folder_key(notes))
    transitions, passages, stored, given, broken = answers(
        create_server(tables, models, vectors),
        ("search_transitions", {"text": "hiding a bag", "limit": 1}),
        ("search_passages", {"text": "the sea"}),
        ("score_world", {"world_id": "fe44"}),
        ("score_world", {"world": json.loads(FERRY)}),
        ("score_world", {"world": FERRY[:200]}),
    )
    assert [hit["transition_id"] for hit in transitions["hits"]] == ["fe44-1"]
    assert [hit["source"] for hit in passages["hits"]] == ["tides.txt", "bread.txt"]
    assert stored == given and stored["accepted"]
    assert not broken["accepted"] and "JSON" in " ".join(broken["problems"])
