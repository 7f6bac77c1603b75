"""The keys of a storyworld batch file, and their validation."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from branchwork_resources.batches.files import SpecPath, beside_the_file
from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Sampling
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.acceptance import Acceptance
from sweepweave_assets.batch.premises import (
    MOST_ROWS,
    STORY_KEYS,
    SheetRow,
    checked_row,
    own_columns,
    row_configs,
    row_keys,
)
from sweepweave_assets.batch.references import is_folder
from sweepweave_assets.batch.research import Research
from sweepweave_assets.batch.sheet_file import SHEET_SUFFIXES, read_sheet
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.batch.training import Training
from sweepweave_assets.configs import Config, ConfigSpace
from sweepweave_assets.configs.brief import PLACEHOLDER

USUAL_SIZE = 8


def _located(reference: str, info: ValidationInfo) -> str:
    """Resolve a checkpoint's folder against the batch file's own, and leave a name such as `demo/sft` as it is."""
    return str(beside_the_file(Path(reference), info)) if is_folder(reference) else reference


def _rows(given: Any, info: ValidationInfo) -> list[SheetRow]:
    """Read the file that `premises` names, or take the rows that it lists, and check each row.

    The rows take the file's place in the stored definition, so no later step needs the file.
    """
    try:
        if isinstance(given, str | Path):
            templates = vars(info.data["prompts"]).values() if "prompts" in info.data else ()
            in_prompts = {name for text in templates for name in PLACEHOLDER.findall(text or "")}
            records = read_sheet(beside_the_file(Path(given), info), STORY_KEYS, in_prompts)
            cells = {f"{given}, line {record.line}": record.fields for record in records}
        elif isinstance(given, list | tuple):
            cells = {f"row {n}": row if isinstance(row, dict) else {"premise": row} for n, row in enumerate(given, 1)}
        else:
            raise ValueError("give a file, such as ideas.csv, or a list of rows")
        if not 0 < len(cells) <= MOST_ROWS:
            raise ValueError(f"give from 1 to {MOST_ROWS:,} rows, and this has {len(cells):,}")
        return [checked_row(info.data, row, source) for source, row in cells.items()]
    except BranchworkError as error:
        raise ValueError(str(error).removesuffix(".")) from None


class Batch(ConfigSpace, Acceptance):
    """A storyworld batch's definition, with a field for each key of its file.

    `premises` holds the rows of its sheet, and `size` is by default one world for each row.
    """

    premises: Annotated[tuple[SheetRow, ...], BeforeValidator(_rows)] = Field(
        default=(), exclude_if=lambda rows: not rows
    )
    size: int = Field(default_factory=lambda keys: len(keys.get("premises", ())) or USUAL_SIZE, gt=0, le=100_000)
    seed: int = 0
    configs_from: Annotated[str, AfterValidator(check_batch_id)] | None = None
    model: str | None = None
    revision: str | None = None
    sampling: Sampling = Sampling()
    mode: Literal["draft", "json"] = "draft"
    rewrites: int = Field(default=0, ge=0, le=16)
    worlds: SpecPath | None = None
    research: Research | None = None
    checkpoint: Annotated[str, AfterValidator(_located)] | None = None
    training: Training = Training()

    @field_validator("premise")
    @classmethod
    def _not_a_file_name(cls, premise: str | None, info: ValidationInfo) -> str | None:
        """Refuse a `premise` such as `ideas.csv`, which was meant for `premises`."""
        if not premise or not premise.lower().endswith(SHEET_SUFFIXES):
            return premise
        if " " not in premise or os.path.isfile(beside_the_file(Path(premise), info)):  # noqa: PTH113
            raise ValueError(f"this is the name of a file; to write a world for each row, use `premises: {premise}`")
        return premise

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        """Refuse `premises` together with `worlds` or `configs_from`."""
        if self.premises and (self.worlds or self.configs_from):
            raise ValueError(f"give either `premises` or `{'worlds' if self.worlds else 'configs_from'}`, and not both")
        return self

    @property
    def column_names(self) -> set[str]:
        """The names of the sheet's columns that are not story keys. Prompt templates may use them."""
        return {name for row in self.premises for name, _ in own_columns(row)}

    def configs(self, tables: Tables, batch_id: str, finished: Collection[str] = ()) -> Iterator[Config]:
        """Return the batch's configs in order: drawn, taken from its sheet, or borrowed with their seeds.

        `finished` has the row keys of the batch's finished worlds, which a sheet keeps where it can.
        """
        if self.premises:
            return row_configs(self, self.premises, row_keys(self.premises, self.size, finished), self.seed, batch_id)
        if not self.configs_from:
            return self.draw(self.size, self.seed, batch_id)
        rows = sorted(tables[CONFIGS].rows(self.configs_from), key=lambda row: row["position"])
        if len(rows) < self.size:
            raise BranchworkError(
                f"{batch_id} asks for {self.size} configs of {self.configs_from}, which has {len(rows)}; "
                "run that batch first, or lower `size`."
            )
        return map(Config.from_row, rows[: self.size])
