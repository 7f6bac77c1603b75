"""The Dagster instance that the command line, the UI and the daemon share."""

import os
import re
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from filelock import FileLock
from pydantic import Field, SecretStr

from branchwork_resources.compute.cluster import ComputeSettings
from branchwork_resources.digest import digest
from branchwork_resources.files import write_text
from branchwork_resources.orchestration.runs import PARTITION_TAG, declare_pool, fail_dead_runs
from branchwork_resources.settings import EnvironmentSettings, Settings

SLOTS_AT_SCALE = 4


class InstanceSettings(EnvironmentSettings):
    postgres_url: SecretStr | None = None
    gpu_slots: int | None = Field(default=None, gt=0, le=1000)
    max_runs: int | None = Field(default=None, gt=0)

    @property
    def slots(self) -> int:
        """The number of queued runs with GPU steps that may run at once. It is 1 if they would share a local model."""
        return self.gpu_slots or (SLOTS_AT_SCALE if ComputeSettings().cluster or Settings().model_url else 1)


def instance_config(*, slots: int, max_runs: int | None, retries: int, postgres: bool) -> dict[str, Any]:
    """Return the content of dagster.yaml."""
    one_run_for_each_batch = {"key": PARTITION_TAG, "value": {"applyLimitPerUniqueValue": True}, "limit": 1}
    config: dict[str, Any] = {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "python_logs": {"managed_python_loggers": ["branchwork"], "python_log_level": "INFO"},
        "concurrency": {
            # A pool that counted steps would keep the slot of a killed process, and the next run would wait for ever.
            "pools": {"granularity": "run", "default_limit": slots},
            "runs": {"max_concurrent_runs": max_runs or slots + 2, "tag_concurrency_limits": [one_run_for_each_batch]},
        },
        # A run whose worker died resumes. A step that failed has had its own retries, if its fault might pass.
        "run_retries": {"enabled": True, "max_retries": retries, "retry_on_asset_or_op_failure": False},
        "run_monitoring": {"enabled": True, "poll_interval_seconds": 60, "start_timeout_seconds": 1800},
        "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 30}}},
    }
    if postgres:
        config["storage"] = {"postgres": {"postgres_url": {"env": "BRANCHWORK_POSTGRES_URL"}}}
    return config


def dagster_home() -> Path:
    """Set DAGSTER_HOME for this process and its children, and return it.

    The dagster.yaml there is rewritten from the settings, unless someone has edited it.
    """
    home = Path(os.environ.get("DAGSTER_HOME") or Settings().folder("dagster")).expanduser().resolve()
    settings, file = InstanceSettings(), home / "dagster.yaml"
    config = instance_config(
        slots=settings.slots,
        max_runs=settings.max_runs,
        retries=ComputeSettings().retries,
        postgres=settings.postgres_url is not None,
    )
    wanted = _signed(yaml.safe_dump(config))
    present = file.read_text(encoding="utf-8") if file.exists() else _signed("")
    if present != wanted and present == _signed(present.partition("\n")[2]):
        write_text(file, wanted)
    os.environ["DAGSTER_HOME"] = str(home)
    if settings.postgres_url:
        # Dagster ships psycopg2, which is no longer SQLAlchemy's default driver.
        url = settings.postgres_url.get_secret_value()
        os.environ["BRANCHWORK_POSTGRES_URL"] = re.sub(r"^postgres(ql)?://", "postgresql+psycopg2://", url)
    return home


def _signed(body: str) -> str:
    """Put a comment with a hash before the text of dagster.yaml, so that an edit can be detected."""
    return f"# Branchwork writes this file from its settings, until someone edits it. ({digest(body)})\n{body}"


def open_instance() -> dg.DagsterInstance:
    """Open the home's Dagster instance, and fail any of its runs whose process has died."""
    home = dagster_home()
    # The first process to open an instance creates its schemas, which is not safe to race.
    with FileLock(home / "open.lock"):
        instance = dg.DagsterInstance.from_config(str(home))
        declare_pool(instance)
        fail_dead_runs(instance)
    return instance
