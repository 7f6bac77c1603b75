"""LoRA adapters on a vLLM server."""

import asyncio
from contextlib import suppress
from pathlib import Path

import aiohttp

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.server import listing
from branchwork_resources.models.language.server.transport import Refused, Transport, Unavailable
from branchwork_resources.models.pretrained import folder_digest


async def load(transport: Transport, adapter: str) -> str:
    """Load a LoRA adapter into a vLLM server unless it is there already, and return the name that it is served under.

    vLLM reads the folder again after evicting an adapter, and dies if it is gone. So the same weights in another
    folder get another name.
    """
    folder = Path(adapter).absolute()
    name = f"adapter-{await asyncio.to_thread(folder_digest, folder)}"
    if any(card["id"] == name and card.get("root", str(folder)) != str(folder) for card in await _cards(transport)):
        name += f"-{digest(str(folder), length=8)}"
    cause = "it is not listed after loading"
    if not await _listed(transport, name):
        try:
            body = {"lora_name": name, "lora_path": str(folder)}
            await transport.call("load_lora_adapter", body, aiohttp.ClientResponse.text)
        except (Refused, Unavailable, BranchworkError) as error:
            cause = str(error).rstrip(".")
    if not await _listed(transport, name):
        raise BranchworkError(
            f"vLLM did not load the adapter {adapter} ({cause}); start it with --enable-lora and "
            "VLLM_ALLOW_RUNTIME_LORA_UPDATING=1, where it can read that folder."
        )
    return name


async def unload(transport: Transport, name: str) -> None:
    """Unload an adapter from a vLLM server. It is no error if another process has done so already."""
    await transport.optional("unload_lora_adapter", {"lora_name": name})


async def _listed(transport: Transport, name: str) -> bool:
    """Return whether the server lists a model or adapter of this name."""
    return any(card["id"] == name for card in await _cards(transport))


async def _cards(transport: Transport) -> list[listing.Card]:
    """Return the server's list of models, or an empty list if it refuses to give one."""
    with suppress(Refused):
        return await listing.cards(transport)
    return []
