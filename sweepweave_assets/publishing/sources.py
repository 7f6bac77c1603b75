"""Names imported files without giving away the folders of the user's machine."""

import os
from collections.abc import Iterable
from pathlib import PurePath
from typing import Self

from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.tables import GENERATIONS


class Sources:
    """Names each of a batch's files by its path below the deepest folder that holds them all."""

    def __init__(self, files: Iterable[str | None]) -> None:
        self._root = os.path.commonpath([PurePath(file).parent for file in files if file] or [PurePath()])

    @classmethod
    def of(cls, tables: Tables, batch_id: str) -> Self:
        """Return the namer for one batch's imported files."""
        return cls(tables[GENERATIONS].scan(batch_id).select("source_file").collect()["source_file"])

    def name(self, file: str | None) -> str | None:
        """Return an imported file's path below the common folder, or None for a world that had no file."""
        return file and PurePath(file).relative_to(self._root).as_posix()
