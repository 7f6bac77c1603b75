"""The embedded decoder against llama.cpp, both at 8 bits: on the demo's real requests, and on one request alone."""

import time
from dataclasses import replace
from statistics import median

from benchmarks._demo import demo_rounds
from benchmarks._llama_cpp import llama_server
from branchwork_resources.models.language import WRITER_MODEL, LanguageModel, Request, Sampling
from branchwork_resources.models.language.embedded import EmbeddedModel
from branchwork_resources.models.language.server import ServerModel
from branchwork_resources.settings import Settings
from lore_assets.writing.suggestions import SUGGEST

SLOTS = 3
"""One for each of the demo's worlds, since a slot keeps its last prompt for the next."""
ROUNDS = slice(2, 5)
"""The opening scenes, their reactions, and the scenes that follow."""
ALONE = 2


def _together(model: LanguageModel, rounds: list[list[Request]]) -> dict[str, float]:
    """What all prompts start with is cached beforehand, as it is in a long run."""
    first = rounds[0][0]
    start = [*first.messages[:-1], {"role": "user", "content": "Go on."}]
    model.complete([replace(first, messages=start, form=None, sampling=Sampling(max_tokens=2))])
    began = time.perf_counter()
    replies = [reply for requests in rounds for reply in model.complete(requests)]
    seconds = time.perf_counter() - began
    if failed := [reply.error for reply in replies if not reply.ok]:
        raise RuntimeError(f"{model.backend} failed {len(failed)} requests: {failed[0]}")
    prompts = sum(reply.prompt_tokens for reply in replies)
    return {
        "rate": sum(reply.decoded_tokens for reply in replies) / seconds,
        "cached": sum(reply.cached_tokens for reply in replies) / prompts,
    }


def _alone(model: LanguageModel, story: str) -> tuple[float, float]:
    """Seconds to the first word of a suggestion, and words a second after it."""
    times, began = [], time.perf_counter()
    request = SUGGEST.request(f"{story}\n\nContinue the story from its last sentence.", seed=0)
    request = replace(request, sampling=request.sampling.model_copy(update={"max_tokens": 60}))
    reply = model.submit(request, lambda _: times.append(time.perf_counter())).result()
    return times[0] - began, (len(reply.text.split()) - 1) / (times[-1] - times[0])


def _figures(model: LanguageModel) -> dict[str, float]:
    rounds = demo_rounds()
    with model:
        figures = _together(model, rounds[ROUNDS])
        stories = [requests[0].messages[-1]["content"] for requests in rounds[-ALONE:]]
        # Their paragraphs are turned round, so that no cache knows them.
        alone = [_alone(model, "\n\n".join(story.split("\n\n")[-2::-1])) for story in stories]
    return figures | dict(zip(("first", "words"), map(median, zip(*alone, strict=True)), strict=True))


def measure() -> list[dict]:
    with llama_server(WRITER_MODEL, SLOTS) as url:
        theirs = _figures(ServerModel(Settings(model_url=url, model_timeout=3600), None))
    ours = _figures(EmbeddedModel(Settings(), WRITER_MODEL))
    count = sum(map(len, demo_rounds()[ROUNDS]))
    return [
        {
            "what": f"{count} of the demo's requests, under their grammars",
            "against": f"llama.cpp: {theirs['rate']:.1f} tokens/s, {theirs['cached']:.0%} of prompts cached",
            "target": "1.5x",
            "measured": f"{ours['rate']:.1f} tokens/s, {ours['cached']:.0%}; {ours['rate'] / theirs['rate']:.2f}x",
        },
        {
            "what": "One request alone: the first word",
            "against": f"{theirs['first']:.1f} s",
            "target": "1x",
            "measured": f"{ours['first']:.1f} s, {theirs['first'] / ours['first']:.2f}x",
        },
        {
            "what": "Then words a second",
            "against": f"{theirs['words']:.1f}",
            "target": "1x",
            "measured": f"{ours['words']:.1f}, {ours['words'] / theirs['words']:.2f}x",
        },
    ]
