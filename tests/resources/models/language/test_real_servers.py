"""The server back end against a real llama-server and a real Ollama, with a real model."""

import json
import os
import subprocess
import sys
from statistics import fmean

import pytest

from branchwork_resources.models.judge import Judge, Question, first_token_request
from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.models.language.embedded import EmbeddedModel
from branchwork_resources.models.language.pattern import chars, one_of, repeat, sequence
from branchwork_resources.models.pretrained import locate
from branchwork_resources.settings import Settings
from branchwork_resources.training.merging import merge
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.storyworld.facts import original_id
from tests.conftest import SMALL_MODEL
from tests.tools import engine_check
from tests.tools.clients import models, tables
from tests.tools.programs import ROOT, answers, eventually, free_ports, program, running, tail

pytestmark = pytest.mark.services
CONTEXT = 4096
CHAT = [{"role": "user", "content": "Tell of a ferryman, and of what he says to a stowaway."}]
CAPITAL = Question("", "Name the capital of France in one word.", ("Paris", "Rome"), "You know geography.")


def sentence(most):
    word = repeat(chars(r'^\n<>\[\].!?" '), 1, 24)
    return sequence(word, repeat(sequence(" ", word), 1, most), chars(".!?"))


AWKWARD = Form(
    (
        Field("Zoë's (mood)", one_of("calm?", "“wild”", "李 $")),
        Field("Says", sequence('He says, "', sentence(5), '"')),
        Field("Then", sequence(repeat(chars(r"^\n."), 5, 40), ".")),
    )
)
LONG = Form((Field("Tale", repeat(sequence(sentence(60), " "), 8, 12)),))


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("gguf") / "model.gguf"
    subprocess.run([sys.executable, ROOT / "tests/tools/smollm2_gguf.py", locate(SMALL_MODEL).folder, path], check=True)
    return path


@pytest.fixture(scope="module")
def llama_server(weights):
    [port], log = free_ports(1), weights.with_name("llama.log")
    options = ["--host", "127.0.0.1", "--port", port, "--ctx-size", 4 * CONTEXT, "--parallel", 4, "--alias", "smol"]
    with running([program("llama-server"), "--model", weights, "--threads", 1, *options], log):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/health"), lambda: tail(log))
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(scope="module")
def merged(adapter, tmp_path_factory):
    return merge(SMALL_MODEL, None, str(adapter), tmp_path_factory.mktemp("merged"))


@pytest.fixture(scope="module")
def ollama(weights, merged):
    [port], log, recipe = free_ports(1), weights.with_name("ollama.log"), weights.with_name("Modelfile")
    own = {"HOST": f"127.0.0.1:{port}", "NO_CLOUD": "1", "CONTEXT_LENGTH": str(CONTEXT)}
    environment = os.environ | {"HOME": str(weights.parent)} | {f"OLLAMA_{name}": value for name, value in own.items()}
    recipe.write_text(f"FROM {weights}\nPARAMETER num_thread 1\n")
    with running([program("ollama"), "serve"], log, env=environment):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/api/version"), lambda: tail(log))
        (merged / "Modelfile").write_text((merged / "Modelfile").read_text() + "PARAMETER num_thread 1\n")
        for name, file in {"smol": recipe, "merged": merged / "Modelfile"}.items():
            subprocess.run([program("ollama"), "create", name, "-f", file], env=environment, check=True)
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture
def use(request, monkeypatch):
    def point_at(server, dialect="auto"):
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", request.getfixturevalue(server))
        monkeypatch.setenv("BRANCHWORK_MODEL_DIALECT", dialect)
        monkeypatch.setenv("BRANCHWORK_MODEL", "smol")

    return point_at


@pytest.mark.parametrize(
    ("server", "dialect", "backend"),
    [("llama_server", "auto", "llamacpp"), ("llama_server", "openai", "openai"), ("ollama", "auto", "ollama")],
)
def test_quotes_any_script_and_large_counts_are_enforced_and_the_limit_holds(use, server, dialect, backend):
    use(server, dialect)
    pieces = []
    with models.open() as model:
        replies = model.complete(Request(CHAT, Sampling(max_tokens=200), AWKWARD, seed=seed) for seed in range(3))
        cut = model.submit(Request(CHAT, Sampling(max_tokens=12), LONG), pieces.append).result()
        assert (model.backend, model.context_length, list(model.dropped)) == (backend, CONTEXT, [])
    assert [reply.error for reply in replies] == [None] * 3
    assert len({reply.prompt_tokens for reply in replies}) == 1, "a reply had to be asked for again"
    assert (cut.status, cut.decoded_tokens) == ("truncated", 12)
    assert len(pieces) > 5 and "".join(pieces) == cut.text


@pytest.mark.parametrize("server", ["llama_server", "ollama"])
def test_a_whole_world_is_written(use, cli, tmp_path, server):
    use(server)
    smallest = {"size": 1, "characters": 2, "properties": 2, "encounters": 5, "spools": 2, "options": 2}
    (tmp_path / "one.yaml").write_text(json.dumps(smallest | {"style": {"words": 30}}))
    cli("run", tmp_path / "one.yaml")
    [row] = tables[GENERATIONS].rows("one")
    assert (row["error"], row["dropped"]) == (None, [])
    world = json.loads(row["world"])
    assert len({original_id(encounter["id"]) for encounter in world["encounters"]}) == 5
    assert not list(engine_check.problems(world))


@pytest.mark.parametrize("server", ["llama_server", "ollama"])
def test_a_judge_gets_the_probabilities_that_it_would_in_process_and_the_weights_are_named(use, small_model, server):
    use(server)
    with models.open() as model, Judge(model) as served, Judge(small_model) as embedded:
        [theirs], [ours] = served.ask([CAPITAL]), embedded.ask([CAPITAL])
        assert served.method == "logprobs" and ", weights " in model.revision
    assert theirs.probabilities == pytest.approx(ours.probabilities, abs=0.15)


def test_ollama_imports_a_merged_checkpoint_with_its_template_and_its_adapter(use, small_model, adapter):
    use("ollama")
    chat = [*CAPITAL.messages(), {"role": "assistant", "content": "Paris"}, {"role": "user", "content": "And Italy?"}]
    with models.open("merged") as model:
        theirs, long = model.complete([first_token_request(CAPITAL.messages()), first_token_request(chat[1:])])
    expected = [len(small_model.vocabulary.prompt(messages)) for messages in (CAPITAL.messages(), chat[1:])]
    assert [theirs.prompt_tokens, long.prompt_tokens] == expected
    assert_has_the_adapter(theirs, adapter)


def assert_has_the_adapter(reply, adapter):
    """Its likeliest answers to CAPITAL are much nearer to those with the adapter than to the base model's."""
    with EmbeddedModel(Settings(precision="float32"), SMALL_MODEL) as model:
        exact = model.complete(first_token_request(CAPITAL.messages(), name) for name in (str(adapter), None))
    adapted, base = (
        fmean(abs(logprob - known.get(token, min(known.values()))) for token, logprob in reply.top_logprobs[:10])
        for known in (dict(reference.top_logprobs) for reference in exact)
    )
    assert adapted < base / 2


def test_a_grammar_that_is_ignored_gives_way_to_a_schema(use):
    use("llama_server", "vllm")
    with models.open() as model:
        assert model.complete([Request(CHAT, Sampling(max_tokens=200), AWKWARD)])[0].ok
        assert model.dropped == ["grammar"]


def test_llama_server_counts_tokens(use):
    use("llama_server")
    with models.open() as model:
        assert model.exact_tokens("The tide is out.") == 5


def test_a_prompt_that_ollama_would_cut_short_is_not_sent(use):
    use("ollama")
    with models.open() as model:
        [reply] = model.complete([Request([{"role": "user", "content": "tide " * CONTEXT}])])
    assert "raise OLLAMA_CONTEXT_LENGTH" in reply.error
