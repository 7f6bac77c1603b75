"""What the three pipelines share: models, tables, vectors, training, compute and settings."""

import os

# Libraries read these as they are imported. Nothing reports home.
for _name in ("DAGSTER_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "VLLM_NO_USAGE_STATS", "DO_NOT_TRACK"):
    os.environ.setdefault(_name, "1")

# By default torch's idle threads spin for milliseconds. If another program takes a core, they then hold up each other,
# and training runs eight times slower. A short spin costs nothing that we could measure on an idle machine.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
