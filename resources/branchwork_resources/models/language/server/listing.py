"""Finding a model in a server's list of models, whose format differs between servers. An entry there is a card."""

import json
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import aiohttp

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.dialects import Dialect
from branchwork_resources.models.language.server.transport import (
    KeyRefused,
    Refused,
    Transport,
    Unavailable,
    not_answering,
    without_error,
)

Card = dict[str, Any]


async def cards(transport: Transport) -> list[Card]:
    """Return the entries of the server's list of models, each with an `id`."""
    try:
        listed = await transport.call("models", read=_json_or_nothing)
    except Unavailable as error:
        raise not_answering(error) from None
    if isinstance(listed, dict):
        listed = listed.get("data", listed.get("models"))
    if not isinstance(listed, list):
        raise Refused("its answer is not a list")
    entries = [entry if isinstance(entry, dict) else {"id": entry} for entry in listed]
    return [entry | {"id": str(entry.get("id") or entry.get("name"))} for entry in entries]


async def find(transport: Transport, name: str | None) -> Card:
    """Return the server's entry for the named model, or for its only model.

    A server that gives no list is assumed to have the model, and a wrong key shows at the first request. A provider may
    accept an alias that it does not list. The entry then has `unlisted`, the error to raise if the alias is refused.
    """
    try:
        listed = await cards(transport)
    except (Refused, KeyRefused) as error:
        if name:
            return {"id": name}
        if isinstance(error, KeyRefused):
            raise
        raise BranchworkError(
            f"The model server does not list its models ({error}); "
            "set BRANCHWORK_MODEL, and check that BRANCHWORK_MODEL_URL ends in /v1."
        ) from None
    bases = [card for card in listed if not card.get("parent")]
    if matching := _matching(listed, name) if name else bases * (len(bases) == 1):
        return matching[0]
    offered = ", ".join(get_close_matches(name or "", [card["id"] for card in bases], 8, cutoff=0)) or "none"
    problem = f"does not serve {name}" if name else "does not serve exactly one model"
    missing = BranchworkError(f"The model server {problem}; set BRANCHWORK_MODEL to one that it has ({offered}).")
    if not name or any(card.get("owned_by") in ("vllm", "llamacpp") for card in listed):
        raise missing
    return {"id": name, "unlisted": missing}


def _matching(listed: list[Card], name: str) -> list[Card]:
    """Return the entries that match a model's name: exactly, or else ignoring case, prefixes and suffixes.

    A router lists a model once, and accepts its name with a suffix such as `:nitro` that says where to run it.
    """
    exact = [card for card in listed if card["id"] == name]
    alike = [card for card in listed if _normalised(card["id"]) == _normalised(name)]
    return exact or alike or [card | {"id": name} for card in listed if card["id"] == name.rpartition(":")[0]]


def _normalised(name: str) -> str:
    """Return a model's name in lower case, without the `models/` or `:latest` that some servers add."""
    return name.removeprefix("models/").removesuffix(":latest").casefold()


async def dialect(transport: Transport, card: Card) -> Dialect:
    """Work out which kind of server this is: vLLM, llama.cpp, Ollama, or another that follows OpenAI's API."""
    if card.get("owned_by") in ("vllm", "llamacpp"):
        return card["owned_by"]
    tagged = ":" in card["id"]
    version = await transport.optional("../api/version") if tagged else None
    return "ollama" if isinstance(version, dict) and "version" in version else "openai"


def context_length(card: Card) -> int | None:
    """Return the context length that a model's entry states, under any of the usual keys, or None."""
    meta = card.get("meta") or {}
    return card.get("max_model_len") or card.get("context_window") or card.get("context_length") or meta.get("n_ctx")


async def ollama_context_length(transport: Transport, name: str) -> int | None:
    """Have Ollama load a model and return its context length, which it reports only for a loaded model."""
    await transport.optional("../api/generate", {"model": name, "stream": False})
    loaded = (await transport.optional("../api/ps") or {}).get("models") or ()
    return next((context_length(model) for model in loaded if model.get("name") == name), None)


async def _json_or_nothing(response: aiohttp.ClientResponse) -> Any:
    data = await response.read()
    with suppress(ValueError):
        return without_error(json.loads(data))
