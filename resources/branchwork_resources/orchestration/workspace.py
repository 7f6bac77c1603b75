"""The Dagster workspace that holds the three code locations."""

from pathlib import Path

import yaml

from branchwork_resources.files import write_text
from branchwork_resources.settings import Settings

PIPELINES = ("sweepweave", "psychohistory", "lore")
WORKSPACE = {
    "load_from": [
        {"python_module": {"module_name": f"{name}_assets.definitions", "location_name": name}} for name in PIPELINES
    ]
}


def workspace_file() -> Path:
    """Write Dagster's workspace.yaml under the home, where an installed package can have one, and return its path."""
    path = Settings().home / "workspace.yaml"
    write_text(path, yaml.safe_dump(WORKSPACE))
    return path
