"""What we send to vLLM, put through its own argument parser, request models and grammar compilers. No engine runs."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import vllm
from aiohttp import web
from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.entrypoints.launchers.cli_args import make_arg_parser, validate_parsed_serve_args
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest, ChatCompletionResponse
from vllm.entrypoints.serve.engine.protocol import ModelCard
from vllm.entrypoints.serve.lora.protocol import LoadLoRAAdapterRequest
from vllm.entrypoints.serve.tokenize.protocol import TokenizeCompletionRequest, TokenizeResponse
from vllm.tokenizers import get_tokenizer
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.structured_output.backend_guidance import GuidanceBackend
from vllm.v1.structured_output.backend_xgrammar import XgrammarBackend
from vllm.v1.structured_output.request import get_structured_output_key

from branchwork_resources.compute.vllm_server import ENVIRONMENT, LORA_RANKS, serve_arguments
from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.models.language.dialects import request_body
from branchwork_resources.models.language.pattern import one_of
from branchwork_resources.models.pretrained import locate
from lore_assets.extraction import things
from psychohistory_assets.cases.reading import read_cases
from psychohistory_assets.forecasting.prompts import ask_closed, ask_open
from sweepweave_assets.configs import ConfigSpace
from sweepweave_assets.generation.modes import step_request
from sweepweave_assets.story import Draft
from tests.tools.clients import models
from tests.tools.form_server import MODEL, FormServer, fill_form
from tests.tools.programs import ROOT

MESSAGES = [{"role": "user", "content": "Hello."}]


def configure(lora_rank=None):
    parser = make_arg_parser(FlexibleArgumentParser())
    arguments = parser.parse_args(serve_arguments(locate(MODEL), "127.0.0.1", 8000, lora_rank))
    validate_parsed_serve_args(arguments)
    arguments.model = arguments.model_tag
    return arguments, AsyncEngineArgs.from_cli_args(arguments).create_engine_config()


@pytest.fixture(scope="module")
def config():
    return configure()[1]


@pytest.fixture(scope="module")
def tokenizer():
    return get_tokenizer(str(locate(MODEL).folder))


@pytest.fixture(scope="module")
def requests():
    """One for each different form that the three pipelines ask for, and one with awkward literal text."""
    cast = [{"name": "Zoë O'Neil (Jr.)", "description": "a pilot"}, {"name": "李 $ \\ *", "description": "a spy"}]
    found, chance = [], random.Random(0)
    for space in (ConfigSpace(encounters=8), ConfigSpace(encounters=5, cast=cast)):
        draft = Draft(next(space.draw(1, 0, "vllm")))
        while steps := draft.pending():
            found += [step_request(step, Sampling(), 1) for step in steps]
            draft.replies.update({step.id: fill_form(step.form, chance) for step in steps})
    case = read_cases(ROOT / "psychohistory_assets" / "batches" / "demo_cases.jsonl").usable[0]
    found += [ask_open(case.seed, (), 3), ask_closed(case, 0, 0).request, things.reading("Ada left.").request]
    found.append(Request(MESSAGES, form=Form((Field("A (b)", one_of("1+1?", "[x]|{y}", "“é” ^$ #&~-/")),))))
    return list({request.form.pattern.regex: request for request in found}.values())


def test_this_is_the_pinned_release():
    assert f"vllm=={vllm.__version__}" in (ROOT / "constraints.txt").read_text().split()


def test_the_flags_for_one_gpu(config):
    assert (config.model_config.served_model_name, config.model_config.max_model_len) == (MODEL, 8192)
    assert config.cache_config.enable_prefix_caching
    assert (config.structured_outputs_config.backend, config.lora_config) == ("guidance", None)
    assert config.model_config.get_diff_sampling_param() == {}


def test_the_flags_for_several_gpus_and_an_adapter(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_VLLM_GPUS", "6")  # The small model has nine attention heads.
    monkeypatch.setenv("BRANCHWORK_VLLM_PIPELINE_PARALLEL", "2")
    monkeypatch.setenv("BRANCHWORK_MODEL_CONTEXT", "4096")
    arguments, config = configure(lora_rank=20)
    assert (config.parallel_config.tensor_parallel_size, config.parallel_config.pipeline_parallel_size) == (3, 2)
    assert (config.lora_config.max_lora_rank, config.model_config.max_model_len) == (32, 4096)
    assert arguments.enable_prompt_tokens_details


def test_every_rank_that_we_round_up_to_is_offered():
    parser = make_arg_parser(FlexibleArgumentParser())
    assert [parser.parse_args([f"--max-lora-rank={rank}"]).max_lora_rank for rank in LORA_RANKS] == list(LORA_RANKS)


def test_it_reads_the_variables_that_we_set():
    assert {*ENVIRONMENT, "VLLM_API_KEY"} <= set(vllm.envs.environment_variables)


def strictly(model, body):
    """vLLM answers a field that it does not know with HTTP 200, and ignores it."""
    parsed = model.model_validate(body)
    assert not parsed.model_extra
    return parsed


class WithVllmsModels(FormServer):
    """Reads each request with vLLM's model of it, and writes each answer with vLLM's."""

    def __init__(self):
        super().__init__()
        self.cards = [ModelCard(id=MODEL, root="/weights", max_model_len=4096).model_dump()]
        self.app.router.add_post("/v1/load_lora_adapter", self._load)

    async def _load(self, request):
        adapter = strictly(LoadLoRAAdapterRequest, await request.json())
        self.cards.append(ModelCard(id=adapter.lora_name, root=adapter.lora_path, parent=MODEL).model_dump())
        return web.Response(text="Success")

    async def _tokenize(self, request):
        strictly(TokenizeCompletionRequest, await request.json())
        return web.json_response(TokenizeResponse(count=3, max_model_len=4096, tokens=[1, 2, 3]).model_dump())

    async def _chat(self, request):
        self.requests.append(strictly(ChatCompletionRequest, await request.json()))
        choice = {"index": 0, "message": {"role": "assistant", "content": "Tide: low"}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 8}}
        return web.json_response(ChatCompletionResponse(model=MODEL, choices=[choice], usage=usage).model_dump())


def test_the_client_and_vllms_own_models_understand_each_other(monkeypatch, tmp_path):
    adapter = {"peft_type": "LORA", "r": 8, "base_model_name_or_path": MODEL}
    (tmp_path / "adapter_config.json").write_text(json.dumps(adapter))
    (tmp_path / "adapter_model.safetensors").touch()
    with WithVllmsModels() as server:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
        with models.open() as model:
            [reply] = model.complete([Request(MESSAGES, adapter=str(tmp_path))])
            assert (model.backend, model.context_length, model.exact_tokens("Hello.")) == ("vllm", 4096, 3)
    assert (reply.text, reply.status, reply.prompt_tokens, reply.cached_tokens) == ("Tide: low", "ok", 9, 8)
    assert [request.model for request in server.requests] == [MODEL, server.cards[1]["id"]]


def sampling_params(request, config, tokenizer, backend):
    parsed = strictly(ChatCompletionRequest, json.loads(json.dumps(request_body(request, "vllm", MODEL))))
    params = parsed.to_sampling_params(parsed.max_completion_tokens or parsed.max_tokens, {})
    params.verify(config.model_config, None, replace(config.structured_outputs_config, **backend), tokenizer)
    return params


OURS, DEFAULT = {}, {"backend": "auto", "disable_any_whitespace": False}


def test_sampling_settings_arrive_and_nothing_is_added(config, tokenizer):
    request = Request(MESSAGES, Sampling(temperature=0.7, top_p=0.9, max_tokens=55), seed=2**31 - 1)
    params = sampling_params(request, config, tokenizer, OURS)
    assert (params.temperature, params.top_p, params.max_tokens, params.seed) == (0.7, 0.9, 55, 2**31 - 1)
    assert (params.top_k, params.min_p, params.repetition_penalty, params.structured_outputs) == (0, 0, 1, None)


def test_a_json_schema_becomes_a_constraint(config, tokenizer):
    schema = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
    assert sampling_params(Request(MESSAGES, schema=schema), config, tokenizer, OURS).structured_outputs.json == schema


def wander(grammar, compiler, tokenizer, chance):
    """The text of random tokens, each one that the compiled grammar allows."""
    mask, tokens = compiler.allocate_token_bitmask(1), []
    while True:
        grammar.fill_bitmask(mask, 0)
        allowed = np.flatnonzero(np.unpackbits(mask.numpy().view(np.uint8), bitorder="little"))
        if tokenizer.eos_token_id in allowed:
            return tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        # The lowest IDs are single characters, among them those that end a word, a sentence or a line.
        tokens.append(int(chance.choice(allowed[:80] if chance.random() < 0.5 else allowed)))
        assert grammar.accept_tokens("request", tokens[-1:])


@pytest.mark.parametrize(
    ("backend", "kind"), [(OURS, GuidanceBackend), (DEFAULT, XgrammarBackend)], ids=["as we start it", "by default"]
)
def test_each_form_compiles_to_a_grammar_that_admits_what_the_form_does(config, tokenizer, requests, backend, kind):
    compiler, chance = kind(config, tokenizer, len(tokenizer)), random.Random(0)
    whole = 0
    for request in requests:
        constraint = sampling_params(request, config, tokenizer, backend).structured_outputs
        assert constraint._backend == ("guidance" if kind is GuidanceBackend else "xgrammar")

        def compiled(constraint=constraint):
            return compiler.compile_grammar(*get_structured_output_key(constraint))

        text = wander(compiled(), compiler, tokenizer, chance)
        assert request.form.admits(text), text
        natural = fill_form(request.form, chance)
        if request.form.admits(natural):
            tokens = tokenizer.encode(natural, add_special_tokens=False)
            assert compiled().validate_tokens(tokens) == tokens, natural
            whole += 1
        assert compiled().validate_tokens(tokenizer.encode("Sure! Here", add_special_tokens=False)[:2]) == []
    assert whole > len(requests) / 2
