"""Generates the batch `serving-SLOTS`, whose prompts are already stored. Prints how many rows it wrote."""

import os
import sys

from sweepweave_assets.generation.writing import generate_batch
from tests.tools.clients import models, tables

url, _, slots = sys.argv[1:]
os.environ |= {"BRANCHWORK_MODEL_URL": url, "BRANCHWORK_MODEL_CONCURRENCY": slots}
print(generate_batch(tables, models, f"serving-{slots}", "benchmark", {}, "mock")["generated"])
