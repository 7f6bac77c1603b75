"""Requests a second, and CPU for each, against a local mock that answers at once. Every tool gets the same prompts.

Both are counted from a tool's first request until its rows are stored, so its start-up is left out.
"""

import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import psutil
from aiohttp import web

from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import PROMPTS
from sweepweave_assets.generation.stages import write_configs, write_prompts
from tests.tools.clients import models, tables, vectors
from tests.tools.form_server import FormServer, completion

SLOTS = (16, 128)
"""Each tool is tried with both, and its better run counts. Some clients are slowed by many connections."""
PEERS = {"curator": "bespokelabs-curator==0.1.31", "distilabel": "distilabel[openai]==1.5.3"}
PEERS |= {"data_designer": "data-designer==0.9.7"}
_HERE = Path(__file__).parent
_ENVIRONMENTS = _HERE.parent / ".tools" / "peers"
_QUIET = {"TELEMETRY_ENABLED": "false", "NEMO_TELEMETRY_ENABLED": "false", "HF_HUB_DISABLE_TELEMETRY": "1"}
_QUIET |= {"HF_HUB_OFFLINE": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "CURATOR_DISABLE_RICH_DISPLAY": "1"}


class _Mock:
    """Notes the time, and the CPU that the tool has used, at the first request."""

    began: tuple[float, float] | None = None

    async def serve(self, body: dict) -> web.Response:
        if body["messages"] and not self.began:  # curator first sends an empty request, to read the rate limits
            tool = psutil.Process().children(recursive=True)
            self.began = time.monotonic(), _ended_cpu() + sum(sum(process.cpu_times()[:4]) for process in tool)
        body.clear()
        return completion("The tide turns. " * 100)


def _ended_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _python(peer: str) -> Path:
    folder, uv = _ENVIRONMENTS / peer, Path(sys.executable).with_name("uv")
    if not folder.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    packages = PEERS[peer], "requests"  # distilabel imports requests and does not declare it
    subprocess.run([uv, "pip", "install", "-q", "--python", folder, *packages], check=True)
    return folder / "bin" / "python"


def _prompts(count: int) -> Path:
    """Branchwork needs a batch for each run, since it keeps what is finished."""
    batch, file = Batch(size=count, mode="json", encounters=5), tables.folder() / "prompts.jsonl"
    for batch_id in (f"serving-{slots}" for slots in SLOTS):
        write_configs(tables, batch_id, batch, "benchmark")
        write_prompts(tables, models, vectors, batch_id, batch, "benchmark")
    with file.open("w") as lines:
        for system, user in (row["messages"] for row in tables[PROMPTS].rows(batch_id, ["messages"])):
            print(json.dumps({"system": system["content"], "instruction": user["content"]}), file=lines)
    return file


def _run(tool: str, python: Path, prompts: Path, count: int, slots: int) -> tuple[float, float]:
    """Requests a second, and milliseconds of CPU for each."""
    mock, folder = _Mock(), tables.folder(f"{tool}-{slots}")
    # Two of the peers count tokens with a vocabulary that one of them ships, and the other would download.
    vocabulary = next(_ENVIRONMENTS.glob("curator/lib/*/site-packages/litellm/litellm_core_utils/tokenizers"), "")
    environment = os.environ | _QUIET | {"HOME": str(folder), "TIKTOKEN_CACHE_DIR": str(vocabulary)}
    with FormServer(dialect="mock", model="mock", context=32768, fault=mock.serve) as server:
        command = [python, _HERE / "peers" / f"with_{tool}.py", server.url, prompts, str(slots)]
        ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        ended = time.monotonic()
    if ran.returncode or ran.stdout.split()[-1] != str(count):
        raise RuntimeError(f"{tool} did not write {count} rows:\n{ran.stdout[-2000:]}\n{ran.stderr[-2000:]}")
    assert mock.began
    return count / (ended - mock.began[0]), 1000 * (_ended_cpu() - mock.began[1]) / count


def measure(count: int = 2000) -> list[dict]:
    pythons = {"branchwork": Path(sys.executable)} | {peer: _python(peer) for peer in PEERS}
    prompts = _prompts(count)
    results = {
        tool: max(_run(tool, python, prompts, count, slots) for slots in SLOTS) for tool, python in pythons.items()
    }
    rate, cpu = results.pop("branchwork")
    rates, cpus = zip(*results.values(), strict=True)
    return [
        {
            "what": f"{count:,} requests to a mock that answers at once",
            "against": "; ".join(f"{PEERS[p]}: {r:,.0f} a second, {c:.2f} ms of CPU" for p, (r, c) in results.items()),
            "target": "2x the best",
            "measured": f"{rate:,.0f} a second, {rate / max(rates):.2f}x; {cpu:.2f} ms, {min(cpus) / cpu:.2f}x",
        }
    ]
