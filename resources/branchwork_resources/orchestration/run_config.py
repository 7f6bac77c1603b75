"""The keys of a batch file, as typed Dagster run config."""

from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

import dagster as dg
from pydantic import BaseModel, BeforeValidator
from pydantic.fields import FieldInfo


def config_fields(spec: type[BaseModel]) -> dict[str, dg.Field]:
    """Return an optional Dagster config field for each key of a batch file. `spec` still validates the values."""
    return {
        name: dg.Field(_config_type(field), is_required=False, description=field.description)
        for name, field in spec.model_fields.items()
    }


def _config_type(field: FieldInfo) -> Any:
    """Return a key's Dagster config type. A key that can be written in several ways, such as a range, takes any."""
    kind = field.annotation
    if any(isinstance(rule, BeforeValidator) for rule in field.metadata):
        return dg.Any
    if get_origin(kind) in (Union, UnionType) and len(kinds := set(get_args(kind)) - {NoneType}) == 1:
        [kind] = kinds
    return kind if kind in (int, float, str, bool) else dg.Any
