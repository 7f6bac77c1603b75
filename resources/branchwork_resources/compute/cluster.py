"""The cluster file, which sends GPU steps to Kubernetes and describes a deployment there."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from branchwork_resources.batches.files import Spec, read_spec
from branchwork_resources.redaction import secrets_in
from branchwork_resources.settings import EnvironmentSettings

Step = Literal["generation", "embedding", "sft", "grpo", "evaluation"]


def _matching(pattern: str, advice: str) -> AfterValidator:
    """Return a validator that refuses text unless it matches the pattern."""

    def check(value: str) -> str:
        """Return a value that matches the pattern, and refuse any other with the advice."""
        if not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} is not valid; {advice}")
        return value

    return AfterValidator(check)


Name = Annotated[str, _matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "use lower-case letters, digits and hyphens")]
Size = Annotated[str, _matching(r"\d+(\.\d+)?[KMGT]i?", "write a size as Kubernetes does, such as 64Gi")]
Text = Annotated[str, BeforeValidator(lambda value: str(value).lower() if isinstance(value, bool) else value)]


class Hardware(Spec):
    """The resources that one step's pod requests. `gpu_type` is the value of the nodes' `gpu_label`."""

    gpus: int = Field(default=1, ge=0)
    gpu_type: str | None = None
    cpus: float = Field(default=8, gt=0)
    memory: Size = "96Gi"
    shared_memory: Size = "16Gi"


class Steps(Spec):
    generation: Hardware = Hardware()
    embedding: Hardware = Hardware()
    sft: Hardware = Hardware()
    grpo: Hardware = Hardware()
    evaluation: Hardware = Hardware()


class Storage(Spec):
    """The volume claims that `branchwork deploy` makes. Many nodes mount the home and the model cache at once."""

    shared_class: str | None = None
    home: Size = "500Gi"
    models: Size = "200Gi"
    postgres_class: str | None = None
    postgres: Size = "20Gi"


class Cluster(Spec):
    """The keys of a cluster file, which docs/deployment.md describes."""

    image: str
    namespace: Name = "branchwork"
    gpu_label: str = "nvidia.com/gpu.product"
    gpu_type: str = "NVIDIA-H100-80GB-HBM3"
    steps: Steps = Steps()
    generator: Literal["vllm", "standing-vllm", "transformers"] = "vllm"
    settings: dict[str, Text] = Field(default_factory=dict)
    secret: Name = "branchwork-secrets"
    image_pull_secrets: tuple[Name, ...] = ()
    storage: Storage = Storage()
    user: int = Field(default=10001, gt=0)
    group: int = Field(default=10001, ge=0)
    postgres_image: str = "postgres:18"
    schedule_seconds: float = Field(default=300, gt=0)
    start_seconds: float = Field(default=1800, gt=0)
    gpu_pod: dict[str, Any] = Field(default_factory=dict)
    run_pod: dict[str, Any] = Field(default_factory=dict)

    @field_validator("settings")
    @classmethod
    def _without_secrets(cls, settings: dict[str, str]) -> dict[str, str]:
        """Refuse a setting that holds a secret, or whose name is not that of an environment variable."""
        for name, value in settings.items():
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
                raise ValueError(f"{name!r} is not a variable's name, such as BRANCHWORK_MODEL")
            if secrets_in(name, value):
                raise ValueError(f"{name} holds a secret, which belongs in the Kubernetes Secret that `secret` names")
        return settings

    def hardware(self, step: Step) -> Hardware:
        """Return the hardware that the cluster file asks for, for one kind of step."""
        return getattr(self.steps, step)


class ComputeSettings(EnvironmentSettings):
    cluster: Path | None = None
    shards: int = Field(default=1, gt=0, le=1000)
    retries: int = Field(default=2, ge=0)
    retry_seconds: float = Field(default=30, ge=0)


def configured_cluster() -> Cluster | None:
    """Read the cluster file that BRANCHWORK_CLUSTER names. None means that GPU steps run on this machine."""
    path = ComputeSettings().cluster
    return read_spec(Cluster, path.expanduser()) if path else None
