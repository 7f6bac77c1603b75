"""The deployed services as pods under a real kubelet. test_kubelet.py runs this in the namespaces that it needs.

The node has no pod network, no DNS and no registry. So each service gets a loopback address of its own, under its
Service's name, and PostgreSQL's image gives way to the programs on this machine.
"""

import json
import os
import sys
import urllib.request
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from branchwork.deployment import apply, render
from branchwork_resources.compute.cluster import Cluster
from branchwork_resources.compute.pod_spec import merge
from branchwork_resources.orchestration.runs import PARTITION_TAG
from sweepweave_assets.corpus import CORPUS
from tests.tools.clients import tables
from tests.tools.control_plane import control_plane
from tests.tools.node import IMAGE, lending, node
from tests.tools.programs import TOOLS, eventually, free_ports, listening, program, running

SERVICES = ("postgres", "webserver", "daemon", "sweepweave", "psychohistory", "lore")
ADDRESSES = {name: f"127.0.1.{number}" for number, name in enumerate(SERVICES, 1)}
POSTGRES = """
[ -d "$PGDATA" ] || {{
  echo "$POSTGRES_PASSWORD" > /tmp/password
  {bin}/initdb --username="$POSTGRES_USER" --pwfile=/tmp/password --auth=scram-sha-256 -E UTF8 --no-locale --no-sync
  echo "CREATE DATABASE $POSTGRES_USER" | {bin}/postgres --single postgres
  echo "host all all all scram-sha-256" >> "$PGDATA/pg_hba.conf"
}}
PATH={bin} exec postgres -F -k /tmp -h 127.0.0.1,{address} "$@"
"""
LAUNCH = """mutation($batch: String!, $tag: String!) { launchRun(executionParams: {
  selector: {repositoryLocationName: "sweepweave", repositoryName: "__repository__", jobName: "build_corpus"},
  executionMetadata: {tags: [{key: $tag, value: $batch}]}
}) { ... on LaunchRunSuccess { run { id } } ... on Error { message } } }"""
RUN = """query($id: ID!) { runOrError(runId: $id) { ... on Run {
  status eventConnection { events { ... on MessageEvent { message } ... on ErrorEvent { error { message } } } }
} } }"""
LOCATIONS = """{ workspaceOrError { ... on Workspace { locationEntries { locationOrLoadError { __typename } } } } }"""


def graphql(query, **variables):
    body = json.dumps({"query": query, "variables": variables}).encode()
    address = f"http://{ADDRESSES['webserver']}:{render.UI_PORT}/graphql"
    with urllib.request.urlopen(urllib.request.Request(address, body, {"Content-Type": "application/json"})) as answer:
        [found] = json.load(answer)["data"].values()
    return found


def surroundings(plane, container="main"):
    api = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(plane.port)}
    own = {"env": [{"name": name, "value": value} for name, value in api.items()]}
    own["resources"] = {"requests": {"cpu": "10m", "memory": "100Mi"}}
    aliases = [{"ip": address, "hostnames": [f"branchwork-{name}"]} for name, address in ADDRESSES.items()]
    lent = lending(HF_HUB_CACHE, TOOLS.resolve(), container=container)
    return merge(lent, {"hostAliases": aliases, "containers": [{"name": container, **own}]})


def on_this_node(plane, manifest):
    name = manifest["metadata"]["name"].removeprefix("branchwork-")
    if manifest["kind"] not in ("Deployment", "StatefulSet") or name not in SERVICES:
        return manifest
    [container] = manifest["spec"]["template"]["spec"]["containers"]
    if name == "postgres":
        folder = Path(program("postgres")).resolve().parent
        container["command"] = ["sh", "-ec", POSTGRES.format(bin=folder, address=ADDRESSES[name]), "sh"]
        container["readinessProbe"]["exec"]["command"][0] = str(folder / "pg_isready")
    else:
        container["command"] = [ADDRESSES[name] if word == "0.0.0.0" else word for word in container["command"]]
        container.get("readinessProbe", {}).get("tcpSocket", {})["host"] = ADDRESSES[name]
    return merge(manifest, {"spec": {"template": {"spec": surroundings(plane, container["name"])}}})


@pytest.fixture
def plane(tmp_path, home, form_server, monkeypatch):
    """Deployed on volumes that only root can write to, as a new network volume is."""
    [port], folder = free_ports(1), tmp_path / "kubernetes"
    milvus = [Path(sys.executable).with_name("milvus-lite"), "server", "--data-dir", tmp_path / "milvus"]
    for volume in (folder, home, tmp_path / "models", tmp_path / "postgres"):
        volume.mkdir()
    os.chown(tmp_path / "postgres", 999, 999)
    with (
        control_plane(folder) as plane,
        node(plane),
        running([*milvus, "--host", "127.0.0.1", "--port", port], tmp_path / "milvus.log"),
    ):
        inherited = {name: os.environ[name] for name in ("BRANCHWORK_JUDGE_URL", "BRANCHWORK_MODEL_URL")}
        offline = {"HF_HUB_CACHE": HF_HUB_CACHE, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
        cluster = Cluster(
            image=IMAGE,
            postgres_image=IMAGE,
            steps={"embedding": {"cpus": 0.1, "memory": "2Gi", "shared_memory": "64Mi"}},
            settings=inherited | offline | {"BRANCHWORK_MILVUS_URI": f"http://127.0.0.1:{port}"},
            gpu_pod=surroundings(plane),
            run_pod=surroundings(plane),
        )
        plane.create("Namespace", "branchwork")  # Unrestricted, since these pods use the machine's folders.
        plane.add_volume("branchwork-home", home)
        plane.add_volume("branchwork-models", tmp_path / "models")
        plane.add_volume("data-branchwork-postgres-0", tmp_path / "postgres", "ReadWriteOnce")
        claimer = merge(render.volume_claimer(cluster), {"spec": surroundings(plane)})
        monkeypatch.setattr(apply, "volume_claimer", lambda _: claimer)
        monkeypatch.setattr(apply, "manifests", lambda _: [on_this_node(plane, m) for m in render.manifests(cluster)])
        monkeypatch.setenv("KUBECONFIG", str(plane.admin))
        monkeypatch.setenv("KUBECACHEDIR", str(folder / "cache"))
        monkeypatch.setenv("PATH", f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}")
        apply.deploy(cluster)
        try:
            yield plane
        finally:
            print(plane.kubectl("-n", "branchwork", "get", "pods"))
            print(plane.kubectl("-n", "branchwork", "get", "events", "--field-selector=type=Warning"))
            for pod in plane.get("pods")["items"]:
                print(plane.kubectl("-n", "branchwork", "logs", pod["metadata"]["name"], "--tail=15", check=False))


def test_a_batch_launched_through_the_deployed_webserver_is_written_scored_and_indexed(plane):
    def inside(*command, body=None):
        plane.kubectl("-n", "branchwork", "exec", "-i", "deploy/branchwork-sweepweave", "--", *command, body=body)

    def loaded():
        entries = graphql(LOCATIONS)["locationEntries"] if listening(render.UI_PORT, ADDRESSES["webserver"]) else []
        return [(entry["locationOrLoadError"] or {}).get("__typename") for entry in entries]

    eventually(lambda: loaded() == ["RepositoryLocation"] * 3, loaded, seconds=600, every=3)
    inside("tee", "/branchwork/first.yaml", body={"size": 2, "characters": 2, "encounters": 5})
    inside("branchwork", "batch", "add", "/branchwork/first.yaml")
    launched = graphql(LAUNCH, batch="first", tag=PARTITION_TAG)
    assert "run" in launched, launched

    def run():
        assert not plane.get("pods", "--field-selector=status.phase=Failed")["items"]
        return graphql(RUN, id=launched["run"]["id"])

    eventually(lambda: run()["status"] in ("SUCCESS", "FAILURE"), run, seconds=1200, every=5)
    assert run()["status"] == "SUCCESS", run()
    assert json.dumps(run()).count("The embedding step runs in the pod") == 2
    assert tables[CORPUS].count("first") == 2
    assert {file.stat().st_uid for file in Path(tables[CORPUS].uri).rglob("*.parquet")} == {10001}
    assert len(plane.get("jobs")["items"]) == 1
