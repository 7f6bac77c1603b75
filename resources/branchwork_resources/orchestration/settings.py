"""How often the sensors look, and how long a dropped file must lie still."""

from pydantic import Field

from branchwork_resources.settings import EnvironmentSettings


class AutomationSettings(EnvironmentSettings):
    sensor_seconds: int = Field(default=10, gt=0)
    settle_seconds: float = Field(default=15, ge=0)
