"""Another Dagster project mounts our assets beside its own."""

import re
import shlex
import shutil
import subprocess
import sys

import dagster as dg
import polars as pl
import pytest

import branchwork
from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.orchestration.runs import failure_cause
from branchwork_resources.orchestration.services import TablesResource
from psychohistory_assets.batch import ForecastBatches
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.tables import CONFIGS
from tests.tools.clients import tables
from tests.tools.programs import ROOT


def test_the_example_defines_a_batch_by_run_config_and_reads_its_corpus(form_server, tmp_path, home):
    project = shutil.copytree(ROOT / "examples" / "studio", tmp_path / "studio")
    (home / "dagster").mkdir(parents=True)
    [command] = re.findall(r"^dagster asset materialize.*", (ROOT / "docs" / "dagster.md").read_text(), re.MULTILINE)
    ran = subprocess.run([sys.executable, "-m", *shlex.split(command)], cwd=project, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-3000:]
    worlds = branchwork.worlds("harbor")
    assert worlds.height == 2 and set(worlds["themes"][0]) == {"mutiny", "a ransom"}
    accepted = set(worlds.filter("accepted")["world_id"])
    assert accepted and set(pl.read_csv(project / "shelf" / "harbor.csv", infer_schema=False)["world_id"]) == accepted


def materialize(defs, keys, partition, ops=None):
    with open_instance() as instance:
        result = defs.resolve_implicit_global_asset_job_def().execute_in_process(
            {"ops": {op: {"config": config} for op, config in (ops or {}).items()}},
            instance=instance,
            partition_key=partition,
            asset_selection=[dg.AssetKey.from_user_string(key) for key in keys],
            raise_on_error=False,
        )
        return result if result.success else failure_cause(instance, result.run_id)


def test_an_asset_gets_its_partitions_rows_from_the_given_tables(tmp_path):
    @dg.asset(partitions_def=branchwork.partitions())
    def mine(configs: pl.LazyFrame):
        return configs.collect()["batch_id"].to_list()

    ours = branchwork.definitions(resources={"tables": TablesResource(tables_uri=str(tmp_path / "theirs"))})
    defs = dg.Definitions.merge(ours, dg.Definitions(assets=[mine], resources={"tables": "the host's own"}))
    for batch_id, size in (("a", 3), ("b", 2)):
        result = materialize(
            defs, ["batch_definition", "configs", "mine"], batch_id, {"batch_definition": {"size": size}}
        )
        assert result.output_for_node("mine") == [batch_id] * size
    assert not tables[CONFIGS].batches()
    with pytest.raises(branchwork.BranchworkError, match="There is no resource 'table'"):
        branchwork.definitions(resources={"table": None})


def test_run_config_is_typed_and_changes_only_its_own_keys_in_both_pipelines():
    defs, root = branchwork.definitions(), ["batch_definition"]
    materialize(defs, root, "a", {"batch_definition": {"size": 2, "encounters": "5-6", "least_quality": "40%"}})
    materialize(defs, root, "a", {"batch_definition": {"size": 3}})
    batch = WorldBatches(tables).load("a")
    assert (batch.size, batch.least_quality, batch.model_fields_set) == (
        3,
        0.4,
        {"size", "encounters", "least_quality"},
    )
    materialize(defs, ["psychohistory/batch_definition"], "a", {"psychohistory__batch_definition": {"branches": 2}})
    assert ForecastBatches(tables).load("a").branches == 2
    for wrong in ({"sise": 2}, {"size": "two"}):
        with pytest.raises(dg.DagsterInvalidConfigError):
            materialize(defs, root, "a", {"batch_definition": wrong})


def test_a_batch_that_these_tables_lack_is_an_error_and_not_the_defaults(cli, tmp_path, monkeypatch):
    (tmp_path / "ci.yaml").write_text("size: 2")
    cli("batch", "add", tmp_path / "ci.yaml")
    monkeypatch.setenv("BRANCHWORK_TABLES_URI", str(tmp_path / "other"))
    defs = branchwork.definitions()
    for batch_id in ("ci", "mistyped"):
        assert f"have no batch {batch_id}" in materialize(defs, ["batch_definition", "configs"], batch_id)
    assert "There is no batch ci" in materialize(defs, ["configs"], "ci")
    assert "There is no batch ci" in cli("run", "ci", ok=False).stderr
    for batch_id in ("ci", "demo"):
        with pytest.raises(branchwork.BranchworkError, match=f"no batch {batch_id}"):
            branchwork.worlds(batch_id)
