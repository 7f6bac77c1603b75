"""A lesson that can be learnt in a few steps: a lamp is lit by a keeper, and GRPO is paid when it is green."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.models.language.pattern import one_of
from branchwork_resources.models.pretrained import locate
from branchwork_resources.progress import listening
from branchwork_resources.training import Example, GrpoSettings, SftSettings
from tests.conftest import SMALL_MODEL

FORM = Form(
    (Field("Keeper", one_of("Mara", "John", "Anna", "Peter")), Field("Lamp", one_of("red", "green", "blue", "white")))
)
PLACES = ["harbour", "tower", "mill", "bridge", "quarry", "abbey", "market", "orchard"]


@dataclass(frozen=True)
class Lamp:
    request: Request


def request(place, **sampling):
    return Request([{"role": "user", "content": f"Who lights the lamp at the {place}?"}], Sampling(**sampling), FORM)


def examples(places):
    colours = FORM.fields[1].pattern.choices
    return [Example(request(p), FORM.write({"Keeper": "Mara", "Lamp": colours[i % 4]})) for i, p in enumerate(places)]


def green(tasks, replies):
    return [{"reward": float("green" in reply.text), "length": len(reply.text)} for reply in replies]


def sft(model, store, train=None, **settings):
    from branchwork_resources.training.sft import train_sft

    settings = SftSettings(**{"rank": 4, "epochs": 2, "batch_size": 2, "accumulation": 1} | settings)
    train = examples(PLACES[:4]) if train is None else train
    return train_sft(model, train, examples(PLACES[6:]), settings, store=Path(store), data={"lesson": "lamps"})


def grpo(start, store, reward=green, max_tokens=30, **settings):
    from branchwork_resources.training.grpo import train_grpo

    defaults = {"rank": 2, "iterations": 3, "prompts": 2, "group_size": 8, "accumulation": 2, "learning_rate": 0.01}
    tasks = [Lamp(request(place, max_tokens=max_tokens)) for place in PLACES]
    settings = GrpoSettings(**defaults | settings)
    return train_grpo(start, tasks[:6], tasks[6:], reward, settings, store=Path(store), data={"lesson": "lamps"})


def make_tiny_model(folder):
    """Two untrained layers with the small model's tokenizer, for tests of the machinery around learning."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    source = locate(SMALL_MODEL).folder
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "head_dim": 32}
    config = AutoConfig.from_pretrained(source, num_attention_heads=2, num_key_value_heads=1, **shape)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config, dtype=torch.float32).save_pretrained(folder)
    AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    return str(folder)


@contextmanager
def interrupted_at(step):
    """Press Ctrl-C once this step has been taken, and before it is saved."""

    def interrupt(label, done, total):
        if done == step:
            raise KeyboardInterrupt

    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        yield


@contextmanager
def steps_taken():
    steps = set()
    with listening(lambda label, done, total: done and steps.add(done)):
        yield steps


def both_stages(model, store):
    """For several processes: what they trained, and whether its weights were sharded among them."""
    from torch.distributed.tensor import DTensor

    from branchwork_resources.training import weights

    sharded, collect = [], weights.lora_tensors
    weights.lora_tensors = lambda m: sharded.append(any(isinstance(p, DTensor) for p in m.parameters())) or collect(m)
    first = sft(model, store, learning_rate=0.01, batch_size=1)
    return {"sft": str(first.folder), "grpo": str(grpo(first, store, iterations=2).folder), "sharded": sharded[-1]}


def refusal():
    from branchwork_resources.errors import BranchworkError

    raise BranchworkError("There is no lamp; bring one.")
