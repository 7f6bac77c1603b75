"""Where things live and which services to use, read from `BRANCHWORK_*` environment variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from branchwork_resources.errors import BranchworkError

_overrides: list[dict[str, object]] = []


class EnvironmentSettings(BaseSettings):
    """The base of every group of settings. A part with settings of its own subclasses this beside its code."""

    model_config = SettingsConfigDict(
        env_prefix="BRANCHWORK_", env_ignore_empty=True, frozen=True, validate_default=True
    )

    def __init__(self, **values: object) -> None:
        try:
            own = {name: value for name, value in _overridden().items() if name in type(self).model_fields}
            super().__init__(**own | values)  # type: ignore[arg-type]
        except ValidationError as error:
            first = error.errors()[0]
            name = self.model_config["env_prefix"] + "__".join(map(str, first["loc"])).upper()
            raise BranchworkError(f"The setting {name} is not valid: {first['msg']}.") from None


class Settings(EnvironmentSettings):
    """Settings that every pipeline uses. Read them with `in_force`."""

    home: Path = Path("~/.branchwork")
    tables_uri: str | None = None
    milvus_uri: str | None = None
    milvus_token: SecretStr | None = None
    embedding_model: str = "sentence-transformers/all-MiniLM-L6-v2"

    model: str | None = None
    device: str | None = None
    precision: Literal["auto", "int8", "bfloat16", "float32"] = "auto"
    model_url: str | None = None
    model_api_key: SecretStr | None = None
    model_dialect: Literal["auto", "vllm", "llamacpp", "openai"] = "auto"
    model_reasoning: str | None = None
    model_context: int | None = Field(default=None, gt=0)
    model_concurrency: int | None = Field(default=None, gt=0)
    model_timeout: float = Field(default=600, gt=0)
    model_attempts: int = Field(default=6, gt=0)
    run_id: str | None = None
    """Set by the Dagster resource, so that all the steps and pods of a run count against the same spending caps."""

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    def folder(self, *parts: str) -> Path:
        """A folder under the home, created if need be."""
        path = self.home.joinpath(*parts)
        path.mkdir(parents=True, exist_ok=True)
        return path


def in_force() -> Settings:
    """The environment's settings, under those of the run's Dagster resources and of any `overriding` block."""
    return Settings()


def home_folder(*parts: str) -> Path:
    """A folder under the home, created if need be."""
    return in_force().folder(*parts)


@contextmanager
def overriding(**values: object) -> Iterator[None]:
    """Put these settings, of any group, in force for every thread of this process. None changes nothing."""
    given = {name: value for name, value in values.items() if value is not None}
    _overrides.append(given)
    try:
        yield
    finally:
        _overrides[:] = [other for other in _overrides if other is not given]


def environment() -> dict[str, str]:
    """The variables that give a child process or a pod the settings in force."""
    return os.environ | {f"BRANCHWORK_{name.upper()}": str(value) for name, value in _overridden().items()}


def _overridden() -> dict[str, object]:
    return {name: value for given in _overrides for name, value in given.items()}
