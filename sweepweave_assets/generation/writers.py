"""Makes sure that a batch's missing worlds are written by the model that wrote its finished ones."""

import re
from collections import Counter
from typing import NamedTuple

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import WRITER_MODEL, LanguageModel
from branchwork_resources.models.revisions import same_revision
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.finished import finished, replaced


class Writer(NamedTuple):
    """The model, its revision and any checkpoint that wrote a stored world."""

    model: str
    revision: str
    checkpoint: str | None

    @property
    def is_on_disk(self) -> bool:
        """Whether the revision is a commit or a folder's digest, and not just a name that a server gave."""
        return bool(re.fullmatch(r"[0-9a-f]{16}|[0-9a-f]{40}", self.revision))


def writers(tables: Tables, batch_id: str, edition: int) -> list[Writer]:
    """List the writers of an edition's finished worlds, starting with the one that wrote the most."""
    rows = finished(tables, batch_id, edition).to_dicts() or replaced(tables, batch_id, edition, "generation")
    counts = Counter(Writer(row["model"], row["revision"], row["checkpoint"]) for row in rows)
    return [writer for writer, _ in counts.most_common()]


def open_writer(
    tables: Tables,
    models: Models,
    batch_id: str,
    edition: int,
    model: str | None,
    revision: str | None,
    checkpoint: str | None,
    *,
    mix: bool,
) -> LanguageModel:
    """Open the model to write a batch with.

    Unless `mix` is set, raise an error if it is not one that wrote the batch's finished worlds.
    """
    model = model or models.default_name(WRITER_MODEL)
    earlier = [] if mix else writers(tables, batch_id, edition)
    if not earlier:
        return models.open(model, revision)

    def refusal(cause: str) -> BranchworkError:
        """Return the error that says why the earlier writer cannot be used, and what to do."""
        return BranchworkError(
            f"The finished worlds of {batch_id} are by {earlier[0].checkpoint or earlier[0].model} "
            f"({earlier[0].revision}), but {cause}; set that model up again, or run with --mix to add another's worlds "
            "or --replace to write them all anew."
        )

    if not models.settings.model_url and not any(writer.is_on_disk for writer in earlier):
        raise refusal("BRANCHWORK_MODEL_URL names no server for it")
    try:
        opened = models.open(model, revision)
    except TransientError:
        raise
    except BranchworkError as error:
        raise refusal(f"it cannot be opened ({str(error).partition(';')[0]})") from None
    if not any(
        (w.model, w.checkpoint) == (opened.name, checkpoint) and same_revision(w.revision, opened.revision)
        for w in earlier
    ):
        opened.close()
        raise refusal(f"the settings give {checkpoint or opened.name} ({opened.revision})")
    return opened
