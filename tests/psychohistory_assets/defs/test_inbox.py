import pytest

from branchwork_resources.orchestration.instance import open_instance
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.definitions import defs
from psychohistory_assets.defs.inbox import inbox
from tests.tools.clients import tables
from tests.tools.sensors import tick

CASES = (ForecastBatches(tables).built_in / "demo_cases.jsonl").read_text()


@pytest.fixture
def ticks(monkeypatch):
    """Two ticks of the sensor, which carries its cursor. Gives the batches launched and the last reason to skip."""
    monkeypatch.setenv("BRANCHWORK_SETTLE_SECONDS", "0")
    cursor = None

    def ticks():
        nonlocal cursor
        launched = []
        for _ in range(2):
            result = tick(defs, "psychohistory_inbox", instance, cursor)
            launched, cursor = launched + [run.partition_key for run in result.run_requests or ()], result.cursor
        return launched, result.skip_message

    with open_instance() as instance:
        yield ticks


def test_a_case_file_that_breaks_off_is_reported_and_launches_when_whole(ticks):
    file = inbox(tables).folder / "Crises 2020.jsonl"
    file.write_text(CASES[: CASES.index("\n") + 40])
    assert ticks() == ([], f"{file} breaks off in line 2; copy it again.")
    file.write_text(CASES)
    assert (ticks()[0], ticks()[0], ForecastBatches(tables).load("Crises-2020").cases) == (["Crises-2020"], [], file)


def test_a_batch_file_follows_the_case_file_that_it_names(ticks, tmp_path):
    (inbox(tables).folder / "crises.yaml").write_text(f"cases: {tmp_path / 'cases.jsonl'}")
    (inbox(tables).folder / "idle.yaml").write_text("seed: 1")
    launched, reason = ticks()
    assert launched == [] and "Cannot read" in reason and "has no cases" in reason
    (tmp_path / "cases.jsonl").write_text(CASES)
    assert ticks()[0] == ["crises"]
