"""Running vLLM's CPU build, which scripts/install-services.sh keeps apart from the project's own environment."""

import os
import sys
from contextlib import contextmanager

from branchwork_resources.compute import vllm_server
from tests.tools.programs import TOOLS, answers, eventually, free_ports, running, tail

ON_A_CPU = {
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": "1",
}


def cpu_variables(folder):
    """The environment in which `vllm` is the CPU build, whose libraries no other program sees."""
    assert list(TOOLS.glob("vllm/vllm_cpu-*")), "vLLM's CPU build is not installed; run scripts/install-services.sh"
    own = ON_A_CPU | {"PYTHONPATH": TOOLS / "vllm", "VLLM_CACHE_ROOT": folder, "VLLM_CONFIG_ROOT": folder}
    settings = " ".join(f"{name}='{value}'" for name, value in own.items())
    (folder / "vllm").write_text(f"#!/bin/sh\n{settings} exec '{sys.executable}' -m vllm.entrypoints.cli.main \"$@\"\n")
    (folder / "vllm").chmod(0o755)
    return {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        # On a CPU, vLLM 0.32 crashes if it has to split a seeded prompt, so the tests' prompts stay under this limit.
        "BRANCHWORK_VLLM_ARGUMENTS": "--enforce-eager --max-num-seqs 16 --max-num-batched-tokens 512",
        "BRANCHWORK_VLLM_MEMORY": "0.1",
        "BRANCHWORK_MODEL_CONTEXT": "4096",
    }


@contextmanager
def standing_vllm(variables, model, folder):
    """Start a server as a cluster's standing one is started, with its log in `folder`, and yield its address."""
    [port], log = free_ports(1), folder / "vllm.log"
    environment = os.environ | variables | {"BRANCHWORK_MODEL": model, "BRANCHWORK_HOME": str(folder)}
    environment["BRANCHWORK_VLLM_ARGUMENTS"] += f" --port {port}"
    with running([sys.executable, "-m", vllm_server.__name__], log, env=environment) as server:
        eventually(
            lambda: server.poll() is not None or answers(f"http://127.0.0.1:{port}/health"), lambda: tail(log), 600
        )
        assert server.poll() is None, tail(log, 60)
        yield f"http://127.0.0.1:{port}/v1"
