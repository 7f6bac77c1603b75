import os

import pytest

from branchwork_resources.batches.files import parse_spec
from branchwork_resources.compute import pods
from branchwork_resources.compute.cluster import Cluster
from branchwork_resources.compute.pod_spec import require_shared_stores
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.settings import Settings
from tests.tools import steps


@pytest.fixture
def sent(tmp_path, monkeypatch):
    """Names a cluster, and stands in for its pods. Holds the steps that were sent to one."""
    (tmp_path / "cluster.yaml").write_text("image: branchwork")
    monkeypatch.setenv("BRANCHWORK_CLUSTER", str(tmp_path / "cluster.yaml"))
    monkeypatch.setenv("BRANCHWORK_RETRY_SECONDS", "0")
    sent = []

    def run(_self, _context, step, function, arguments):
        sent.append(step)
        return function(**arguments)

    monkeypatch.setattr(pods.Pods, "__init__", lambda *_: None)
    monkeypatch.setattr(pods.Pods, "run", run)
    return sent


def test_on_this_machine_a_step_is_a_call_and_a_command_is_told_of_a_fault_at_once(tmp_path):
    assert steps.materialize(steps.describe, text="x").metadata["pid"] == os.getpid()
    assert "is down" in steps.materialize(steps.flake, counter=str(tmp_path / "n"), failures=1).error


def test_a_step_that_only_calls_a_server_takes_no_pod(sent, form_server):
    for step in ("generation", "grpo"):
        assert steps.materialize(steps.name_the_server, step, models=Models()).error is None
    assert sent == ["grpo"]


def test_only_a_passing_fault_is_retried_and_only_so_often(sent, tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_RETRIES", "1")
    assert steps.materialize(steps.flake, counter=str(tmp_path / "a"), failures=1).metadata == {"attempts": 2}
    assert "is down" in steps.materialize(steps.flake, counter=str(tmp_path / "b"), failures=2).error
    assert "went wrong" in steps.materialize(steps.fail, kind="mendable").error
    assert len(sent) == 2 + 2 + 1


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"settings": {"HF_TOKEN": "abc"}}, "belongs in the Kubernetes Secret"),
        ({"settings": {"BRANCHWORK_MILVUS_URI": "http://root:hunter2@milvus:19530"}}, "belongs in the Kubernetes"),
        ({"steps": {"sft": {"memory": "96 GB"}}}, "such as 64Gi"),
        ({"steps": {"training": {"gpus": 1}}}, "unknown key 'training'"),
        ({"namespace": "My Team"}, "lower-case letters"),
    ],
)
def test_a_bad_cluster_file_is_refused_with_its_cause(written, cause):
    with pytest.raises(BranchworkError, match=cause) as raised:
        parse_spec(Cluster, {"image": "branchwork"} | written, source="cluster.yaml")
    assert "hunter2" not in str(raised.value)


def test_a_pod_may_not_write_where_its_run_does_not_read():
    with pytest.raises(BranchworkError, match="set it for this process too"):
        require_shared_stores(Cluster(image="branchwork", settings={"BRANCHWORK_TABLES_URI": "s3://bucket"}), "sft", {})
    with pytest.raises(BranchworkError, match="cannot share Milvus Lite"):
        require_shared_stores(Cluster(image="branchwork"), "embedding", {})


def test_a_token_price_is_no_secret():
    assert Cluster(image="branchwork", settings={"BRANCHWORK_PRICE_PROMPT_TOKENS": 0.5}).settings


def test_shards_run_in_processes_and_one_that_is_lost_is_retried_alone(form_server, tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_RETRY_SECONDS", "0")
    shards = [{"counter": str(tmp_path / name), "deaths": deaths} for name, deaths in (("a", 0), ("b", 1))]
    outcome = steps.materialize(steps.die, "generation", shards=shards, models=Models(Settings(model="the run's")))
    assert outcome.metadata == {"shards": [{"attempts": count, "model": "the run's"} for count in (1, 2)]}
    assert "ended with status -9" in outcome.log
