import subprocess
import sys

import dagster as dg
import yaml
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.test_utils import create_run_for_test

from branchwork_resources.orchestration import runs
from branchwork_resources.orchestration.instance import dagster_home, open_instance
from branchwork_resources.orchestration.runs import active_batches

HANGING_RUN = """
import time, dagster as dg
from branchwork_resources.orchestration.instance import open_instance

@dg.op
def hang():
    print("started", flush=True)
    time.sleep(600)

@dg.job
def hanging():
    hang()

hanging.execute_in_process(instance=open_instance(), tags={"dagster/partition": "a"})
"""


def slots():
    return yaml.safe_load((dagster_home() / "dagster.yaml").read_text())["concurrency"]["pools"]["default_limit"]


def test_the_configuration_follows_the_settings_until_someone_edits_it(monkeypatch):
    assert slots() == 1
    monkeypatch.setenv("BRANCHWORK_GPU_SLOTS", "3")
    assert slots() == 3
    file = dagster_home() / "dagster.yaml"
    file.write_text(file.read_text().replace("default_limit: 3", "default_limit: 7"))
    assert slots() == 7


def test_the_password_of_the_database_is_not_written_down(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_POSTGRES_URL", "postgres://dagster:hunter22@127.0.0.1/dagster")
    written = (dagster_home() / "dagster.yaml").read_text()
    assert "BRANCHWORK_POSTGRES_URL" in written and "hunter22" not in written


def test_a_killed_commands_run_is_failed_and_a_live_one_is_left():
    with subprocess.Popen([sys.executable, "-c", HANGING_RUN], stdout=subprocess.PIPE, text=True) as command:
        try:
            assert command.stdout.readline() == "started\n"
            with open_instance() as instance:
                assert active_batches(instance) == {"a"}
        finally:
            command.kill()
    with open_instance() as instance:
        assert [run.status for run in instance.get_runs()] == [dg.DagsterRunStatus.FAILURE]
        assert active_batches(instance) == set()


def test_a_failure_whose_retry_is_overdue_is_reported_once_more(monkeypatch):
    origin = RemoteJobOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "repository"), "job")
    with open_instance() as instance:
        run = create_run_for_test(instance, remote_job_origin=origin, tags={runs.PARTITION_TAG: "a"})
        instance.report_run_failed(run)
        assert (runs.repeat_missed_failures(instance), active_batches(instance)) == ([], {"a"})
        monkeypatch.setattr(runs, "OVERDUE_SECONDS", -1)
        assert (runs.repeat_missed_failures(instance), runs.repeat_missed_failures(instance)) == ([run.run_id], [])
        assert len(instance.all_logs(run.run_id, of_type=dg.DagsterEventType.RUN_FAILURE)) == 2
        assert active_batches(instance) == {"a"}


def test_the_gpu_pool_has_its_limit_before_any_run_is_queued(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_GPU_SLOTS", "3")
    with open_instance() as instance:
        assert instance.event_log_storage.get_concurrency_keys() == {"gpu"}
        assert instance.event_log_storage.get_concurrency_info("gpu").slot_count == 3
