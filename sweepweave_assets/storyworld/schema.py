"""The published JSON Schema of a file that the engine loads whole and plays alike in the editor and the browser."""

import json
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

SCHEMA_PATH = Path(__file__).with_name("storyworld.schema.json")
_MOST = 20


@cache
def _validator() -> Any:
    """Load the validator for the storyworld schema."""
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(json.loads(SCHEMA_PATH.read_text(encoding="utf-8")), mask="the value")


def schema_problems(document: Any) -> list[str]:
    """List up to twenty places where a JSON value breaks the storyworld schema, each with its JSON Pointer."""
    if _validator().is_valid(document):
        return []
    errors = islice(_validator().iter_errors(document), _MOST)
    return [f"/{'/'.join(map(str, error.instance_path))}: {error.message}" for error in errors]
