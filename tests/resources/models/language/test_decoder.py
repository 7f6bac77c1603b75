"""The decoder against transformers' own forward pass, on small random models of several kinds."""

import random

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from branchwork_resources.models.language import Field, Form, Request, Sampling
from branchwork_resources.models.language.blocks import BLOCK, BlockTree
from branchwork_resources.models.language.decoder import Decoder, choose_together
from branchwork_resources.models.language.pattern import chars, one_of, repeat
from branchwork_resources.models.language.row import Row

SIZES = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
SIZES |= {"num_key_value_heads": 2, "head_dim": 16, "vocab_size": 49152, "initializer_range": 0.2}
MODELS = {
    "llama": transformers.LlamaConfig(**SIZES),
    "qwen3": transformers.Qwen3Config(**SIZES),
    "sliding window": transformers.MistralConfig(sliding_window=70, **SIZES),
}


def requests(count, max_tokens=12):
    chance = random.Random(0)
    words = ["salt", "rope", "tide", "lamp", "fog", "gull"]
    opening = " ".join(chance.choices(words, k=110))
    return [
        Request(
            [{"role": "user", "content": f"{opening} {' '.join(chance.choices(words, k=chance.randint(0, 70)))}"}],
            Sampling(temperature=1, max_tokens=max_tokens),
            seed=seed,
        )
        for seed in range(count)
    ]


def random_model(kind):
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(MODELS[kind]).eval()


def assert_true_to_the_model(model, vocabulary, asked, replies):
    for request, reply in zip(asked, replies, strict=True):
        tokens = torch.tensor([*vocabulary.prompt(request.messages), *reply.token_ids])
        count = len(reply.token_ids)
        with torch.no_grad():
            logits = model(tokens[None, :-1], logits_to_keep=count).logits[0]
        expected = logits.log_softmax(-1)[range(count), tokens[-count:]]
        assert reply.logprobs == pytest.approx(expected.tolist(), abs=2e-3)


@pytest.mark.parametrize("kind", MODELS)
def test_rows_that_share_a_pass_and_a_prefix_get_the_models_own_probabilities(small_model, kind):
    model, asked = random_model(kind), requests(6)
    replies = Decoder(model, small_model.vocabulary, width=4).complete(asked)
    assert_true_to_the_model(model, small_model.vocabulary, asked, replies)
    assert replies[0].cached_tokens == 0
    assert all(reply.cached_tokens > 110 for reply in replies[1:])


def test_rows_that_outgrow_the_cache_take_turns_and_lose_nothing(small_model):
    model, asked = random_model("llama"), requests(3, max_tokens=75)
    replies = Decoder(model, small_model.vocabulary, cache_blocks=6).complete(asked)
    assert [reply.decoded_tokens for reply in replies] == [75] * 3
    assert_true_to_the_model(model, small_model.vocabulary, asked, replies)


def test_a_row_too_long_for_the_cache_fails_alone(small_model):
    short = Request([{"role": "user", "content": "Hello."}], Sampling(max_tokens=500))
    long, fitting = Decoder(random_model("llama"), small_model.vocabulary, cache_blocks=1).complete(
        [*requests(1), short]
    )
    assert (long.status, fitting.status) == ("error", "truncated")
    assert "fill the model's cache of 64" in long.error
    assert fitting.prompt_tokens + fitting.decoded_tokens == BLOCK


def test_sampling_all_rows_on_the_device_draws_what_numpy_does(small_model):
    form = Form((Field("Tide", one_of("high", "low")), Field("Log", repeat(chars("a-z "), 40))))
    chat = [{"role": "user", "content": "on and on and on and on"}]
    settings = [{"temperature": 0}, {"top_p": 0.5}, {"top_p": 1}, {"temperature": 0.2, "copy_penalty": 3}]
    asked = [Request(chat, Sampling(**s), f, seed=n) for n, s in enumerate(settings) for f in (form, None)]
    singly, together = ([Row(request, small_model.vocabulary, 8192, None) for request in asked] for _ in range(2))
    torch.manual_seed(0)
    for _ in range(8):
        logits = 5 * torch.randn(len(asked), small_model.vocabulary.size)
        logits[:, small_model.vocabulary.encode(" on and")] = torch.tensor([21, 20.5])
        choose_together(together, logits)
        for row, values in zip(singly, logits.numpy(), strict=True):
            row.choose(values)
    for one, other in zip(singly, together, strict=True):
        assert one.tokens == other.tokens
        assert one._logprobs == pytest.approx(other._logprobs, abs=1e-3)


@given(st.lists(st.tuples(st.lists(st.integers(0, 1), min_size=1, max_size=6), st.booleans()), max_size=30))
def test_a_chain_holds_its_own_tokens_whatever_was_shared_or_evicted(rows):
    stored = {}
    tree = BlockTree(9, lambda source, target: stored.update({target: list(stored[source])}))
    live = []
    for pieces, finish_oldest in rows:
        tokens = [piece for piece in pieces for _ in range(40)]
        chain = tree.open(None, tokens[:-1])
        if not tree.reserve(chain, len(tokens) - chain.length):
            tree.close(chain)
        else:
            for position in range(chain.length, len(tokens)):
                stored.setdefault(chain.blocks[position // BLOCK].index, [None] * BLOCK)[position % BLOCK] = tokens[
                    position
                ]
            chain.record(tokens[chain.length :])
            live.append((chain, tokens))
        for chain, tokens in live:
            assert [token for block in chain.blocks for token in stored[block.index]][: len(tokens)] == tokens
        if finish_oldest and live:
            tree.close(live.pop(0)[0])
    for chain, _ in live:
        tree.close(chain)
    assert tree.free == 9
