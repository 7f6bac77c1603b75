"""Who writes a batch's missing worlds: whoever wrote its finished ones, whatever the settings now say."""

import re
from collections import Counter
from typing import NamedTuple

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.language import WRITER_MODEL, LanguageModel, open_model, usual_model
from branchwork_resources.settings import in_force
from sweepweave_assets.batch.finished import finished, replaced


class Writer(NamedTuple):
    model: str
    revision: str
    checkpoint: str | None

    @property
    def is_on_disk(self) -> bool:
        """Its revision is a commit or a folder's digest, where a standing server gives only a name."""
        return bool(re.fullmatch(r"[0-9a-f]{16}|[0-9a-f]{40}", self.revision))


def writers(batch_id: str, edition: int) -> list[Writer]:
    """Those of the edition's finished worlds, the chief one first."""
    rows = finished(batch_id, edition).to_dicts() or replaced(batch_id, edition, "generation")
    counts = Counter(Writer(row["model"], row["revision"], row["checkpoint"]) for row in rows)
    return [writer for writer, _ in counts.most_common()]


def open_writer(
    batch_id: str, edition: int, model: str | None, revision: str | None, checkpoint: str | None, *, mix: bool
) -> LanguageModel:
    """Open this model, unless it would join another's worlds unasked."""
    model = model or usual_model(WRITER_MODEL)
    earlier = [] if mix else writers(batch_id, edition)
    if not earlier:
        return open_model(model, revision)

    def refusal(cause: str) -> BranchworkError:
        return BranchworkError(
            f"The finished worlds of {batch_id} are by {earlier[0].checkpoint or earlier[0].model} "
            f"({earlier[0].revision}), but {cause}; set that model up again, or run with --mix to add another's worlds "
            "or --replace to write them all anew."
        )

    if not in_force().model_url and not any(writer.is_on_disk for writer in earlier):
        raise refusal("BRANCHWORK_MODEL_URL names no server for it")
    try:
        opened = open_model(model, revision)
    except TransientError:
        raise
    except BranchworkError as error:
        raise refusal(f"it cannot be opened ({str(error).partition(';')[0]})") from None
    if Writer(opened.name, opened.revision, checkpoint) not in earlier:
        opened.close()
        raise refusal(f"the settings give {checkpoint or opened.name} ({opened.revision})")
    return opened
