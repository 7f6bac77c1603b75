"""Where things live and which services to use, read from `BRANCHWORK_*` environment variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from branchwork_resources.errors import BranchworkError


class EnvironmentSettings(BaseSettings):
    """The base of every group of settings. A part with settings of its own subclasses this beside its code."""

    model_config = SettingsConfigDict(
        env_prefix="BRANCHWORK_", env_ignore_empty=True, frozen=True, validate_default=True
    )

    def __init__(self, **values: object) -> None:
        try:
            super().__init__(**values)  # type: ignore[arg-type]
        except ValidationError as error:
            first = error.errors()[0]
            name = self.model_config["env_prefix"] + "__".join(map(str, first["loc"])).upper()
            raise BranchworkError(f"The setting {name} is not valid: {first['msg']}.") from None


class Settings(EnvironmentSettings):
    """The settings that every pipeline uses. An argument takes the place of its environment variable."""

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
    model_dialect: Literal["auto", "vllm", "llamacpp", "ollama", "openai"] = "auto"
    model_reasoning: str | None = None
    model_context: int | None = Field(default=None, gt=0)
    model_concurrency: int | None = Field(default=None, gt=0)
    model_timeout: float = Field(default=600, gt=0)
    model_attempts: int = Field(default=6, gt=0)
    judge_model: str | None = None
    judge_url: str | None = None
    judge_api_key: SecretStr | None = None
    run_id: str | None = None
    """Set by the Dagster resource, so that all the steps and pods of a run count against the same spending caps."""

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        """Expand `~` in the home folder's path, and make the path absolute."""
        return home.expanduser().resolve()

    def folder(self, *parts: str) -> Path:
        """Return a folder under the home, and create it if need be."""
        path = self.home.joinpath(*parts)
        path.mkdir(parents=True, exist_ok=True)
        return path
