"""The files in k8s/, as far as they can be checked with neither a cluster nor a container builder."""

import re
import tomllib

import yaml

from sweepweave_assets.batch.training import PRESETS
from tests.tools.programs import ROOT


def test_the_image_copies_all_that_the_package_is_built_from():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    dockerfile = (ROOT / "k8s" / "Dockerfile").read_text()
    copied = {source for line in re.findall(r"(?m)^COPY (.*) \S+$", dockerfile) for source in line.split()}
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert {*(package.partition("/")[0] for package in packages), project["project"]["readme"]} <= copied
    assert [source for source in copied if not (ROOT / source).exists()] == []
    assert set(re.search(r'"\.\[(.*)\]"', dockerfile)[1].split(",")) <= set(project["project"]["optional-dependencies"])


def test_printed_manifests_hold_no_secret_and_need_a_milvus_server(cli, tmp_path):
    printed = list(yaml.safe_load_all(cli("deploy", ROOT / "k8s" / "cluster.yaml", "--print").stdout))
    kinds = {manifest["kind"] for manifest in printed}
    assert "Deployment" in kinds and not kinds & {"Secret", "Ingress", "ClusterRole", "ClusterRoleBinding"}
    (tmp_path / "cluster.yaml").write_text("image: branchwork")
    assert "give BRANCHWORK_MILVUS_URI" in cli("deploy", tmp_path / "cluster.yaml", "--print", ok=False).output


def test_the_example_cluster_gives_both_stages_the_gpus_of_one_preset():
    steps = yaml.safe_load((ROOT / "k8s" / "cluster.yaml").read_text())["steps"]
    assert steps["sft"]["gpus"] == steps["grpo"]["gpus"] == PRESETS["h100"].get("processes", 1)
