import json
import multiprocessing
from pathlib import Path

import pytest

from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.search.transitions import TRANSITIONS, extract_batch, extraction, transitions_of
from sweepweave_assets.search.transitions.effects import PLAYTHROUGHS
from sweepweave_assets.storyworld import read_world, world_from
from tests.tools.clients import tables

FIXTURES = Path(__file__).parents[3] / "fixtures"
FERRY = FIXTURES / "worlds" / "ferry.json"


def effects_of(world, reaction):
    return [row for row in transitions_of("w", world).to_dicts() if row["via_reaction"] == reaction]


def test_a_change_is_what_the_effect_did_to_the_state_that_it_met():
    [paying], [ballast] = (effects_of(read_world(FERRY), name) for name in ("dock_0_0", "current_0_0"))
    assert paying["operator"] == {"type": "Nudge", "character": "ada", "property": "Trust", "delta": 0.5}
    assert (paying["from_encounter"], paying["via_option"], paying["to_encounter"]) == ("dock", "dock_0", "deck")
    assert (paying["state_before"], paying["state_after"], paying["chosen_by"]) == (0, 0.5, "link")
    assert paying["reach_rate"] == paying["reach_count"] / PLAYTHROUGHS == pytest.approx(0.5, abs=0.05)
    # Half arrive with a trust of 0.5 and half with -0.3, and a nudge of 0.3 moves x by 0.3(1 - x).
    assert ballast["state_before"] == pytest.approx(0.1, abs=0.05)
    assert ballast["operator"]["delta"] == pytest.approx(0.3 * (1 - ballast["state_before"]))


def test_perceptions_spool_effects_and_the_successors_that_spools_choose():
    perception, switch = effects_of(read_world(FERRY), "deck_1_0")
    assert (perception["operator"]["type"], perception["character_name"], perception["about"]) == (
        "Blend",
        "Bram",
        ["ada"],
    )
    assert switch["operator"] == {"type": "Spool", "character": None, "property": "river", "delta": 1}
    assert (switch["to_encounter"], switch["chosen_by"]) == ("current", "spools")
    assert switch["successors"] == [{"encounter": "current", "count": switch["reach_count"]}]


def test_every_effect_has_a_row_and_every_successor_in_the_real_engine_is_listed():
    for path in sorted((FIXTURES / "conformance").glob("random_0[0-3].json")):
        world = read_world(path)
        rows = transitions_of("w", world).to_dicts()
        assert len({row["transition_id"] for row in rows}) == len(world.effects)
        listed = {row["via_reaction"]: {step["encounter"] for step in row["successors"]} for row in rows}
        recorded = json.loads(path.with_suffix(".runs.json").read_text())
        for run in recorded["runs"] if isinstance(recorded, dict) else recorded:
            for reaction, successor in zip(run["reactions"], run["encounters"][1:], strict=False):
                assert successor in listed.get(reaction, {successor})


def test_an_effect_that_never_runs_has_no_invented_state():
    document = json.loads(FERRY.read_text())
    document["encounters"][0]["options"][1]["visibility_script"] = False
    [row] = effects_of(world_from(document), "dock_1_0")
    assert (row["reach_count"], row["state_before"], row["operator"]["delta"]) == (0, None, None)
    assert row["to_encounter"] == "deck"


def test_a_batch_holds_the_transitions_of_its_accepted_worlds_only():
    tables[CONFIGS].replace("a", [{"config_id": "c", "themes": ["mutiny"]}])
    good = {"world_id": "good", "config_id": "c", "accepted": True, "world": FERRY.read_text()}
    tables[CORPUS].replace("a", [good, {"world_id": "bad", "accepted": False}])
    assert extract_batch(tables, "a", "run") == 13
    assert {(row["world_id"], *row["themes"]) for row in tables[TRANSITIONS].rows("a")} == {("good", "mutiny")}
    tables[CORPUS].replace("a", [good | {"accepted": False}])
    assert extract_batch(tables, "a", "run") == tables[TRANSITIONS].count("a") == 0


def test_a_world_with_no_effects_has_no_rows():
    document = json.loads(FERRY.read_text()) | {"encounters": json.loads(FERRY.read_text())["encounters"][-1:]}
    tables[CORPUS].replace("a", [{"world_id": "w", "accepted": True, "world": json.dumps(document)}])
    assert extract_batch(tables, "a", "run") == 0


def test_several_processes_make_the_rows_that_one_does_and_then_end(monkeypatch):
    worlds = [{"world_id": f"w{number}", "accepted": True, "world": FERRY.read_text()} for number in range(5)]
    for batch_id in "ab":
        tables[CORPUS].replace(batch_id, worlds)
    extract_batch(tables, "a", "run")
    monkeypatch.setattr(extraction, "MANY_WORLDS", 3)
    monkeypatch.setattr(extraction, "_WORLDS_A_TASK", 2)
    monkeypatch.setattr(extraction.joblib, "cpu_count", lambda: 2)
    monkeypatch.delattr(extraction, "parse_world")  # so that only another process can play a world
    before = set(multiprocessing.active_children())
    assert extract_batch(tables, "b", "run") == 5 * 13
    assert set(multiprocessing.active_children()) <= before
    one, several = (tables[TRANSITIONS].scan(batch_id).drop("batch_id").collect() for batch_id in "ab")
    assert several.equals(one)
