"""What the three pipelines share: models, tables, vectors, training, compute and settings."""

import os

# Libraries read these as they are imported. Nothing reports home.
for _name in ("DAGSTER_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "VLLM_NO_USAGE_STATS", "DO_NOT_TRACK"):
    os.environ.setdefault(_name, "1")
