"""How often the sensors tick, and how long a file in an inbox must stay unchanged before it is launched."""

from pydantic import Field

from branchwork_resources.settings import EnvironmentSettings


class AutomationSettings(EnvironmentSettings):
    sensor_seconds: int = Field(default=10, gt=0)
    settle_seconds: float = Field(default=15, ge=0)
