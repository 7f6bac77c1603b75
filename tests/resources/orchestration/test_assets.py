import dagster as dg
import polars as pl

from branchwork_resources.orchestration.assets import partitioned_asset
from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.orchestration.services import RESOURCES
from branchwork_resources.settings import Settings
from branchwork_resources.storage.tables import Table
from tests.tools.clients import tables

NOTES = Table("notes", {"text": pl.String})


@partitioned_asset(
    dg.StaticPartitionsDefinition(["good", "bad"]),
    deps=["drafts"],
    table=NOTES,
    lineage={"*": ["drafts.body"]},
    check_specs=[dg.AssetCheckSpec("sound", asset="notes")],
)
def notes(context, tables, models):
    tables[NOTES].replace(context.partition_key, [{"text": models.settings.model}])
    return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=context.partition_key == "good")])


def test_a_runs_resources_are_its_settings_and_each_batch_has_its_own_checks(tmp_path, monkeypatch):
    given = {"tables": {"config": {"tables_uri": str(tmp_path / "other")}}, "model": {"config": {"model": "mine"}}}
    with open_instance() as instance:
        for batch in ("bad", "good"):
            run = dg.materialize([notes], {"resources": given}, instance, RESOURCES, partition_key=batch)
        checked = instance.event_log_storage.get_asset_check_partition_info([dg.AssetCheckKey(notes.key, "sound")])
    assert {info.partition_key: info.latest_execution_status.name for info in checked} == {
        "bad": "FAILED",
        "good": "SUCCEEDED",
    }
    metadata = run.asset_materializations_for_node("notes")[0].metadata
    assert [column.name for column in metadata["dagster/column_schema"].value.columns] == ["batch_id", "text"]
    assert metadata["dagster/column_lineage"].value.deps_by_column["text"][0].column_name == "body"
    assert tables[NOTES].batches() == [] and Settings().model != "mine"
    monkeypatch.setenv("BRANCHWORK_TABLES_URI", str(tmp_path / "other"))
    assert [row["text"] for row in tables[NOTES].rows("good")] == ["mine"]
