"""What a storyworld batch file may say."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from branchwork_resources.batches.files import SpecPath, beside_the_file
from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Sampling
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.acceptance import Acceptance
from sweepweave_assets.batch.references import is_folder
from sweepweave_assets.batch.research import Research
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.batch.training import Training
from sweepweave_assets.configs import Config, ConfigSpace


def _located(reference: str, info: ValidationInfo) -> str:
    return str(beside_the_file(Path(reference), info)) if is_folder(reference) else reference


class Batch(ConfigSpace, Acceptance):
    size: int = Field(default=8, gt=0, le=100_000)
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

    def configs(self, tables: Tables, batch_id: str) -> Iterator[Config]:
        """The batch's configs, in order: its own, or with their seeds those of the batch that it borrows from."""
        if not self.configs_from:
            return self.draw(self.size, self.seed, batch_id)
        rows = sorted(tables[CONFIGS].rows(self.configs_from), key=lambda row: row["position"])
        if len(rows) < self.size:
            raise BranchworkError(
                f"{batch_id} asks for {self.size} configs of {self.configs_from}, which has {len(rows)}; "
                "run that batch first, or lower `size`."
            )
        return map(Config.from_row, rows[: self.size])
