"""The rule for batch IDs, which become partition keys, folder names and parts of filters."""

import re

from branchwork_resources.errors import BranchworkError

_VALID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def check_batch_id(batch_id: str) -> str:
    """Return the ID if it is safe in a path, a Delta predicate and a Milvus filter."""
    if not _VALID.fullmatch(batch_id) or ".." in batch_id:
        raise BranchworkError(
            f"{batch_id!r} is not a valid ID; use up to 64 letters, digits, hyphens, underscores and single dots, "
            "starting with a letter or digit."
        )
    return batch_id
