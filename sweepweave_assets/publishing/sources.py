"""How imported files are named in what is made to be shared."""

import os
from pathlib import PurePath

from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.tables import GENERATIONS


class Sources:
    """By their paths below the folder that holds all of a batch's, which tells them apart and names no other."""

    def __init__(self, tables: Tables, batch_id: str) -> None:
        files = tables[GENERATIONS].scan(batch_id).select("source_file").drop_nulls().collect()["source_file"]
        self._root = os.path.commonpath([PurePath(file).parent for file in files] or [PurePath()])

    def name(self, file: str | None) -> str | None:
        return file and PurePath(file).relative_to(self._root).as_posix()
