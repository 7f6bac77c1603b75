"""Find trained adapters by the names that users give: `demo/sft`, `demo/grpo`, or a folder."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.adapter_folder import read_adapter_config
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.cases.stored import learnable, splits_version, stored_splits
from psychohistory_assets.training.checkpoints import CHECKPOINTS, current, folder_of

BASELINE = "baseline"


@dataclass(frozen=True)
class AdapterChoice:
    """A base model, or None for the one in the settings, and the folder of an adapter to apply to it."""

    model: str | None = None
    revision: str | None = None
    adapter: str | None = None
    batch: str | None = None


def adapter_choices(tables: Tables) -> dict[str, AdapterChoice]:
    """Return the available models and adapters by name. `BATCH/baseline` is a batch's model before training."""
    found = {BASELINE: AdapterChoice()}
    rows = [(row, stage) for stage, table in CHECKPOINTS.items() for row in tables[table].scan().collect().to_dicts()]
    for row, stage in sorted(rows, key=lambda pair: pair[0]["batch_id"]):
        for name, adapter in ((BASELINE, None), (stage, str(folder_of(tables, row)))):
            found[f"{row['batch_id']}/{name}"] = AdapterChoice(
                row["base_model"], row["base_revision"], adapter, row["batch_id"]
            )
    return found


def choose_adapter(tables: Tables, name: str) -> AdapterChoice:
    """Find the model and adapter that a user's name or folder refers to.

    A batch's ID alone means its last stage, and a stage alone is enough if only one batch has it.
    """
    known = adapter_choices(tables)
    stages = [full for full in known if full.endswith(f"/{name}")]
    for full in (name, f"{name}/grpo", f"{name}/sft", *(stages if len(stages) == 1 else ())):
        if full in known:
            return known[full]
    folder = Path(name).expanduser().resolve()
    if folder.is_dir():
        # A batch's adapter must keep its batch, which tells the outcomes that it was trained on.
        if own := [choice for choice in known.values() if choice.adapter and Path(choice.adapter).resolve() == folder]:
            return own[0]
        config = read_adapter_config(str(folder))
        return AdapterChoice(config.get("base_model_name_or_path"), config.get("revision"), str(folder))
    raise BranchworkError(f"There is no adapter {name!r}; give an adapter's folder or one of: {', '.join(known)}.")


def first_unseen_day(tables: Tables, choice: AdapterChoice) -> date:
    """Return the day after the last outcome that a batch's adapter was trained on, or `date.min` for other models."""
    if not (choice.batch and choice.adapter):
        return date.min
    placed = stored_splits(tables, choice.batch)
    current(tables, choice.batch, "sft", splits_version(placed))
    days = [outcome.date for case in learnable(placed, "train") for outcome in case.outcomes if outcome.date]
    return max(days) + timedelta(1)
