"""What a server can tell of the weights behind a model's name, so that changed weights are noticed."""

from pathlib import PurePath

from branchwork_resources.digest import digest
from branchwork_resources.models.language.dialects import Dialect
from branchwork_resources.models.language.server.listing import Card
from branchwork_resources.models.language.server.transport import Transport

_MARK = ", weights "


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


def revision(given: str | None, card: Card, weights: str | None, reasoning: str | None) -> str:
    """Return the revision to record for a served model: the one given, or else what the server says of its weights."""
    named = given or str(card.get("root") or card["id"])
    return (
        named + (f", {reasoning} reasoning" if reasoning else "") + (_MARK + weights if weights and not given else "")
    )


def same_revision(recorded: str, current: str) -> bool:
    """Return whether these name the same weights. A revision that was recorded with no fingerprint matches any."""
    return recorded in (current, current.partition(_MARK)[0])
