import dagster as dg
import pytest

from branchwork.launch import launch
from branchwork_resources.orchestration.instance import open_instance
from lore_assets.definitions import defs
from lore_assets.defs import catalog, schedules
from lore_assets.store import stories
from lore_assets.store.schema import story_lines
from tests.lore_assets.stand_ins import streamed


@pytest.fixture
def instance():
    with open_instance() as instance:
        yield instance


@pytest.fixture
def provider(form_server):
    form_server.cards[0]["owned_by"], form_server.fault = "groq", streamed
    return form_server


def due(schedule, instance):
    with dg.build_schedule_context(instance, repository_def=defs.get_repository_def()) as context:
        return [request.partition_key for request in schedule.evaluate_tick(context).run_requests or ()]


@pytest.mark.parametrize(
    ("schedule", "cron", "asset"),
    [
        (schedules.lore_every_half_hour, "*/30 * * * *", "lore_entries"),
        (schedules.summaries_every_hour, "0 * * * *", "story_summaries"),
    ],
    ids=["lore", "summaries"],
)
def test_a_schedule_runs_only_the_stories_that_have_changed(desk, instance, provider, schedule, cron, asset):
    assert (schedule.cron_schedule, schedule.default_status) == (cron, dg.DefaultScheduleStatus.RUNNING)
    desk.do(stories.create, "Idle")
    desk.write("“Row,” said Odile.")
    assert due(schedule, instance) == ["default"]
    made = launch(defs, schedule.job_name, "default")
    assert made[asset]["dagster/row_count"] == 1
    assert due(schedule, instance) == []

    provider.requests.clear()
    launch(defs, schedule.job_name, "default")
    assert provider.requests == []


def test_a_canonical_version_is_made_only_of_changed_lines_and_a_check_finds_an_altered_one(desk, instance, provider):
    desk.write("The tide came in.")
    versions = [launch(defs, "make_canonical", "default")["canonical_story"]["version"] for _ in range(2)]
    desk.write("It went out.")
    assert [*versions, launch(defs, "make_canonical", "default")["canonical_story"]["version"]] == [1, 1, 2]

    desk.do(lambda db: db.execute(story_lines.update().values(line_text="Forged.")))
    result = defs.resolve_job_def("update_lore").execute_in_process(instance=instance, partition_key="default")
    checks = {check.check_name: check.passed for check in result.get_asset_check_evaluations()}
    assert checks == {"signatures_hold": False, "all_indexed": True}


def test_work_done_in_the_app_shows_in_dagster_and_a_deleted_story_leaves_it(desk, instance):
    story = desk.do(stories.create, "Salt")
    catalog.record("lore_entries", story.id, {"lines_read": 3})
    assert instance.get_materialized_partitions(dg.AssetKey("lore_entries")) == {"salt"}
    desk.do(stories.delete, story.id)
    due(schedules.lore_every_half_hour, instance)
    assert instance.get_dynamic_partitions("story") == ["default"]
