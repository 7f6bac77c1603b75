"""Identifying the weights that a server has under a model's name, so that a change is noticed."""

from pathlib import PurePath

from branchwork_resources.digest import digest
from branchwork_resources.models.language.dialects import Dialect
from branchwork_resources.models.language.server.listing import Card
from branchwork_resources.models.language.server.transport import Transport


async def fingerprint(transport: Transport, card: Card, dialect: Dialect) -> str | None:
    """Return a hash that identifies the weights on an Ollama or llama.cpp server. Other servers give None."""
    if dialect == "ollama":
        tags = await transport.optional("../api/tags")
        listed = tags.get("models") or () if isinstance(tags, dict) else ()
        return next((str(entry.get("digest"))[:12] for entry in listed if entry.get("name") == card["id"]), None)
    if card.get("owned_by") == "llamacpp" and (meta := card.get("meta")):
        properties = await transport.optional("../props")
        file = PurePath(str(properties.get("model_path"))).name if isinstance(properties, dict) else None
        return digest(file, meta.get("n_params"), meta.get("size"), length=12)
    return None
