"""What the demo's requests ask of vLLM: the share that its prefix cache can serve, and the grammars to compile.

No engine runs. The cache is taken to hold whole blocks of earlier rounds' prompts. Grammars are compiled by llguidance,
as in the vLLM that Branchwork starts, and by xgrammar, vLLM's default, which `make services` installs.
"""

import sys
import time
from collections.abc import Callable, Sequence
from statistics import median

from benchmarks._demo import demo_rounds
from branchwork_resources.models.language import WRITER_MODEL, Request
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import locate
from tests.tools.programs import TOOLS

BLOCK = 16
XGRAMMAR_SAMPLE = 3


def _cached_share(rounds: list[list[Request]], vocabulary: Vocabulary) -> float:
    held, cached, total = set(), 0, 0
    for requests in rounds:
        prompts = [tuple(vocabulary.prompt(request.messages)) for request in requests]
        starts = [prompt[:end] for prompt in prompts for end in range(BLOCK, len(prompt), BLOCK)]
        cached, total = cached + BLOCK * sum(start in held for start in starts), total + sum(map(len, prompts))
        held.update(starts)
    return cached / total


def _milliseconds(compiling: Callable[[Request], object], requests: Sequence[Request]) -> float:
    def timed(request: Request) -> float:
        began = time.process_time()
        compiling(request)
        return 1000 * (time.process_time() - began)

    return median(map(timed, requests))


def measure() -> list[dict]:
    sys.path.append(str(TOOLS / "vllm"))
    import xgrammar

    rounds, vocabulary = demo_rounds(), Vocabulary.of(locate(WRITER_MODEL))
    requests = [request for requests in rounds for request in requests]
    distinct = list({request.form.pattern.regex: request for request in requests}.values())
    ours = _milliseconds(lambda request: vocabulary.matcher(request).compute_bitmask(), distinct)
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo.from_huggingface(vocabulary.tokenizer), max_threads=1)
    theirs = _milliseconds(
        lambda request: compiler.compile_regex(request.form.pattern.regex), distinct[-XGRAMMAR_SAMPLE:]
    )
    return [
        {
            "what": "Prompt tokens that vLLM's prefix cache can serve",
            "measured": f"{_cached_share(rounds, vocabulary):.0%}",
        },
        {
            "what": f"Compiling a grammar, of which {len(requests)} requests have {len(distinct)}",
            "against": f"xgrammar: {theirs:,.0f} ms",
            "measured": f"llguidance: {ours:.1f} ms",
        },
    ]
