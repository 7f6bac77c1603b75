"""Check and time decoding, judging, SFT and GRPO on this machine's GPU.

    python scripts/gpu_check.py          # the default writer's shape: 8B parameters, 16 GB of scratch space
    python scripts/gpu_check.py --tiny   # two small layers, which a CPU can run

The weights are random and the tokenizer is made here, so nothing is downloaded, and Dagster is not used. Each check
prints one line of JSON with its rate and its peak GPU memory. The exit status is 1 if any check fails.
"""

import argparse
import itertools
import json
import math
import random
import string
import tempfile
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, pre_tokenizers
from tokenizers.models import BPE
from transformers import AutoModelForCausalLM, GraniteConfig, PreTrainedTokenizerFast

from branchwork_resources.models.client import Models
from branchwork_resources.models.judge import Question, first_token_request
from branchwork_resources.models.language import Field, Form, Reply, Request, Sampling
from branchwork_resources.models.language.pattern import chars, repeat
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.settings import Settings
from branchwork_resources.training import Checkpoint, Example, GrpoSettings, SftSettings
from branchwork_resources.training.grpo import train_grpo
from branchwork_resources.training.sft import train_sft

TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
FORM = Form((Field("Scene", repeat(chars("a-z "), 1)),))
TOLERANCE = 0.25
"""Our decoder's log-probabilities may differ from transformers' own by this much, through rounding."""


@dataclass(frozen=True)
class Shape:
    """The model's sizes, and those of the work: requests at once, words of a prompt, and tokens of a reply."""

    layers: int
    width: int
    heads: int
    inner_width: int
    vocabulary: int
    rows: int
    words: int
    reply: int


FULL = Shape(layers=40, width=4096, heads=32, inner_width=12800, vocabulary=49152, rows=64, words=800, reply=200)
TINY = Shape(layers=2, width=128, heads=4, inner_width=128, vocabulary=1024, rows=4, words=40, reply=8)


@dataclass(frozen=True)
class Task:
    request: Request


def make_tokenizer(size: int) -> PreTrainedTokenizerFast:
    """Return a byte-level tokenizer whose other tokens are a space and the shortest strings of letters."""
    spellings = (itertools.product(string.ascii_lowercase, repeat=length) for length in range(1, 5))
    tokens = ["<|start|>", "<|end|>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    words = [f"Ġ{''.join(letters)}" for letters in itertools.islice(itertools.chain(*spellings), size - len(tokens))]
    numbered = {token: number for number, token in enumerate([*tokens, *words])}
    tokenizer = Tokenizer(BPE(numbered, [(word[:-1], word[-1]) for word in words]))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    special = {"bos_token": "<|start|>", "eos_token": "<|end|>", "pad_token": "<|end|>"}
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=TEMPLATE, **special)


class Checks:
    """Each check returns how much work it did in how many seconds, or raises. They run in order."""

    def __init__(self, shape: Shape, scratch: Path) -> None:
        self.shape, self.folder, self.store = shape, str(scratch / "model"), scratch / "checkpoints"
        self.models = Models(Settings(home=scratch, model_url=None, model_concurrency=shape.rows))
        self.chance = random.Random(0)
        self.instructions = self.text(shape.words // 4)
        self.probe = first_token_request(Question(self.text(shape.words), "Is it so?").messages())
        self.expected = math.nan
        self.checkpoint: Checkpoint | None = None

    def text(self, words: int) -> str:
        return " ".join("".join(self.chance.choices(string.ascii_lowercase, k=2)) for _ in range(words))

    def requests(self, count: int) -> list[Request]:
        """Return requests for scenes, which share their instructions as a batch's do."""
        sampling = Sampling(max_tokens=self.shape.reply, copy_penalty=1)
        asked = (Question(self.text(self.shape.words), "Go on.", instructions=self.instructions) for _ in range(count))
        return [Request(question.messages(), sampling, FORM, seed=seed) for seed, question in enumerate(asked)]

    def weights(self) -> tuple[int, str, float]:
        """Save a model with random weights, and record one of its log-probabilities for later comparison."""
        shape, began = self.shape, time.monotonic()
        sizes = {"hidden_size": shape.width, "intermediate_size": shape.inner_width, "num_hidden_layers": shape.layers}
        heads = {"num_attention_heads": shape.heads, "num_key_value_heads": shape.heads // 4}
        factors = {"attention_multiplier": shape.heads / shape.width, "residual_multiplier": 0.22}
        ends = {"bos_token_id": 0, "eos_token_id": 1, "max_position_embeddings": 8192}
        torch.manual_seed(0)
        with torch.device(self.models.device), torch.no_grad():
            config = GraniteConfig(vocab_size=shape.vocabulary, **sizes, **heads, **factors, **ends)
            model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
            tokenizer = make_tokenizer(shape.vocabulary)
            prompt = torch.tensor([Vocabulary(tokenizer).prompt(self.probe.messages)])
            self.expected = model(prompt).logits[0, -1].float().log_softmax(-1).max().item()
        model.save_pretrained(self.folder)
        tokenizer.save_pretrained(self.folder)
        return model.num_parameters(), "parameters", time.monotonic() - began

    def decoding(self) -> tuple[int, str, float]:
        """Time the decoding of scenes under a grammar."""
        replies, seconds = self._timed(self.requests(2 * self.shape.rows))
        return sum(reply.decoded_tokens for reply in replies), "decoded tokens", seconds

    def judging(self) -> tuple[int, str, float]:
        """Time the judge's questions, and check that those about one text share its cached prefix."""
        contexts = [self.text(self.shape.words) for _ in range(self.shape.rows)]
        asked = [Question(text, self.text(12), instructions=self.instructions) for text in contexts for _ in range(8)]
        replies, seconds = self._timed([first_token_request(question.messages()) for question in asked])
        cached = sum(reply.cached_tokens for reply in replies) / sum(reply.prompt_tokens for reply in replies)
        assert cached > 0.5, f"questions about one context shared only {cached:.0%} of their tokens"
        return len(replies), "questions", seconds

    def sft(self) -> tuple[int, str, float]:
        """Time a few steps of SFT, and check that they change the weights."""
        examples = [Example(asked, FORM.write({"Scene": self.text(self.shape.reply)})) for asked in self.requests(32)]
        settings, began = SftSettings(epochs=1, batch_size=4, accumulation=2, save_every=100), time.monotonic()
        self.checkpoint = train_sft(self.folder, examples, [], settings, store=self.store, data={}, models=self.models)
        assert self.checkpoint.metrics["weight_change"]
        return len(examples), "examples, with loading", time.monotonic() - began

    def grpo(self) -> tuple[int, str, float]:
        """Time two iterations of GRPO from the SFT checkpoint, and check that they change the weights."""

        def reward(_tasks: Sequence[Task], replies: Sequence[Reply]) -> list[dict[str, float]]:
            return [{"reward": reply.text.count("a")} for reply in replies]

        assert self.checkpoint, "SFT made no checkpoint to start from"
        settings, began = GrpoSettings(iterations=2, prompts=self.shape.rows // 4, group_size=4), time.monotonic()
        tasks = [Task(request) for request in self.requests(2 * settings.prompts)]
        trained = train_grpo(
            self.checkpoint, tasks, [], reward, settings, store=self.store, data={}, models=self.models
        )
        assert trained.metrics["weight_change"]
        return 2 * self.shape.rows, "rollouts, with loading", time.monotonic() - began

    def _timed(self, requests: Sequence[Request]) -> tuple[list[Reply], float]:
        """Load the model and compare it with transformers' forward pass, and then time the requests."""
        with self.models.open(self.folder) as model:
            [(_, likeliest), *_] = model.complete([self.probe])[0].top_logprobs
            assert abs(likeliest - self.expected) < TOLERANCE, f"{likeliest} is not transformers' {self.expected}"
            began = time.monotonic()
            replies = model.complete(requests)
            assert not (errors := [reply.error for reply in replies if reply.status in ("error", "invalid")]), errors[0]
            return replies, time.monotonic() - began


def run_checks(shape: Shape) -> list[dict[str, Any]]:
    """Run and print every check, whether or not an earlier one failed."""
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(shape, Path(scratch))
        on_gpu = (device := checks.models.device).startswith("cuda")
        for check in (checks.weights, checks.decoding, checks.judging, checks.sft, checks.grpo):
            result: dict[str, Any] = {"check": check.__name__, "ok": False, "device": device}
            try:
                amount, unit, seconds = check()
                rate = {"seconds": round(seconds, 1), "per_second": round(amount / seconds, 1)}
                result |= {"ok": True, "amount": amount, "unit": unit} | rate
            except Exception:
                traceback.print_exc()
            if on_gpu:
                result["peak_gpu_gb"] = round(torch.cuda.max_memory_allocated(device) / 1e9, 1)
                torch.cuda.reset_peak_memory_stats(device)
            print(json.dumps(result), flush=True)
            results.append(result)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tiny", action="store_true", help="use two small layers")
    if not (tiny := parser.parse_args().tiny) and not Models().device.startswith("cuda"):
        parser.error("there is no CUDA GPU; give --tiny to run on this device")
    raise SystemExit(not all(result["ok"] for result in run_checks(TINY if tiny else FULL)))
