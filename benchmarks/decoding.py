"""The embedded back end beside llama.cpp and vLLM on this CPU, on the writer's real requests and the judge's.

`python -m benchmarks.decoding [MODEL]` runs it alone, with any SmolLM2 model. The embedded back end and llama.cpp
have eight-bit weights. vLLM has the published ones, in the type of number that this CPU multiplies faster.
"""

import json
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks._demo import demo_rounds
from benchmarks._llama_cpp import llama_server
from benchmarks.labelling.data import load
from branchwork_resources.models.judge import first_token_request
from branchwork_resources.models.language import LanguageModel, Reply, Request, Sampling
from branchwork_resources.models.language.embedded import EmbeddedModel
from branchwork_resources.models.language.server import ServerModel
from branchwork_resources.settings import Settings
from sweepweave_assets.scoring import questions
from sweepweave_assets.scoring.structure import examine
from tests.tools.vllm_cpu import cpu_variables, standing_vllm

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SLOTS = 3
"""llama.cpp gets one for each of the demo's worlds, since a slot keeps its last prompt for the next."""
SAMPLING = Sampling(max_tokens=160)
"""The penalties are left out, because vLLM has none like them."""
JUDGED_PASSAGES = 12


def _timed(model: LanguageModel, rounds: Sequence[Sequence[Request]]) -> tuple[float, list[Reply]]:
    """Send each round's requests together, and return the seconds that they all took, with the replies."""
    began = time.perf_counter()
    replies = [reply for requests in rounds for reply in model.complete(requests)]
    if failed := [reply.error for reply in replies if reply.status == "error"]:
        raise RuntimeError(f"{model.backend} failed {len(failed)} requests: {failed[0]}")
    return time.perf_counter() - began, replies


def _figures(model: LanguageModel) -> dict[str, float]:
    """Return an engine's rate on each kind of request. What all prompts start with is cached, as in a long run."""
    rounds = [[replace(request, sampling=SAMPLING) for request in requests] for requests in demo_rounds()]
    excerpts = examine(next(world.text for world in load() if world.name == "granite-8b-1")).excerpts[:JUDGED_PASSAGES]
    asked = [
        one
        for e in excerpts
        for one in (*questions.about_sense(e).values(), questions.about_content(e, questions.CONTENT))
    ]
    free = [[replace(request, form=None) for request in requests] for requests in rounds[4:6]]
    figures = {}
    with model:
        warming = replace(rounds[2][0], messages=[*rounds[2][0].messages[:-1], {"role": "user", "content": "Go on."}])
        model.complete([replace(warming, form=None, sampling=Sampling(max_tokens=2))])
        for name, some in {"Writing under grammars": rounds[2:4], "Writing without grammars": free}.items():
            seconds, replies = _timed(model, some)
            figures[f"{name}: decoded tokens a second"] = sum(reply.decoded_tokens for reply in replies) / seconds
        seconds, _ = _timed(model, [[first_token_request(question.messages()) for question in asked]])
    figures["Judging: questions a second"] = len(asked) / seconds
    print(model.backend, figures, file=sys.stderr)
    return figures


def _served(url: str) -> dict[str, float]:
    return _figures(ServerModel(Settings(model_url=url, model_timeout=3600), None))


def measure(model: str = MODEL) -> list[dict]:
    ours = _figures(EmbeddedModel(Settings(), model))
    with llama_server(model, SLOTS) as url:
        llama = _served(url)
    dtype = "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"
    arguments = f"--enforce-eager --dtype {dtype} --max-num-seqs 16 --max-num-batched-tokens 16384"
    with tempfile.TemporaryDirectory() as scratch:
        variables = cpu_variables(Path(scratch)) | {"BRANCHWORK_VLLM_ARGUMENTS": arguments}
        with standing_vllm(variables, model, Path(scratch)) as url:
            vllm = _served(url)
    return [
        {
            "what": what,
            "against": f"llama.cpp {llama[what]:.1f}, vLLM {vllm[what]:.1f}",
            "target": "2x the better",
            "measured": f"{rate:.1f}, {rate / max(llama[what], vllm[what]):.2f}x",
        }
        for what, rate in ours.items()
    ]


if __name__ == "__main__":
    for line in measure(*sys.argv[1:]):
        print(json.dumps(line))
