"""Reading and validating the YAML files that describe batches, campaigns and clusters."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from branchwork_resources.phrases import nearest
from branchwork_resources.progress import log

SIZE_LIMIT = 2**20
SUFFIXES = (".yaml", ".yml")
_LAYOUT = re.compile(r"^[ \t\xa0]*(?:-\xa0|[\w -]{1,80}:\xa0)?", re.MULTILINE)
"""Matches the places where YAML takes only plain spaces, but editors and web pages leave tabs or no-break spaces."""
_COMMENT = re.compile(r"[ \t]+#\S.*")
_COMMENT_AFTER_WORDS = re.compile(rf" #.*|{_COMMENT.pattern}")


def is_batch_file(path: str | Path) -> bool:
    """Return whether a name ends as a YAML file's does, which tells a batch's file from its ID."""
    return Path(path).suffix.lower() in SUFFIXES


def whole_number(value: Any) -> Any:
    """Convert a count such as `100,000`, `100k`, `1.5M` or `5e8` to an integer. Return any other value unchanged."""
    if isinstance(value, float):  # YAML reads `100.000`, which some write for 100,000, as 100.
        raise ValueError("give a whole number; write 100000 or 100,000")
    written = str(value).strip().lower()
    if re.fullmatch(r"\d{1,3}([, _]\d{3})+", written):
        return int(re.sub(r"\D", "", written))
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?(?:([kmb])|e\+?(\d{1,2}))", written):
        return round(float(match[1]) * 10 ** ({"k": 3, "m": 6, "b": 9}.get(match[2]) or int(match[3])))
    return value


class Spec(BaseModel):
    """The base class of a YAML file's schema, or of one section of it.

    Letter case is ignored, a key with no value gets its default, and the error for an unknown key suggests the nearest
    known one.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, data: Any) -> Any:
        """Normalise the keys and values as people type them, and refuse a key that is unknown or repeated."""
        if not isinstance(data, dict):
            return data
        known: dict[str, Any] = {}
        for written, value in data.items():
            key = str(written).strip().lower().replace("-", "_").replace(" ", "_")
            if key not in cls.model_fields:
                meant = nearest(key, cls.model_fields)
                hint = f"did you mean {meant!r}?" if meant else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {written!r}; {hint}")
            if key in known:
                raise ValueError(f"the key {key!r} is given twice; keep one")
            annotation = cls.model_fields[key].annotation
            if isinstance(value, str) and get_origin(annotation) is Literal:
                value = next((word for word in get_args(annotation) if str(word).lower() == value.lower()), value)
            if isinstance(value, bool) and annotation in (int, float, int | None, float | None):
                raise ValueError(f"{key}: give a number")
            if value is not None and annotation in (int, int | None):
                try:
                    value = whole_number(value)
                except ValueError as error:
                    raise ValueError(f"{key}: {error}") from None
            known[key] = value
        return {key: value for key, value in known.items() if value is not None}


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    """Make a path absolute. A relative one is taken to start from the folder of the YAML file that names it."""
    try:
        return Path((info.context or {}).get("folder", "."), path.expanduser()).resolve()
    except RuntimeError:
        cause = f"there is no user {path.parts[0][1:]}" if str(path).startswith("~") else "its links form a loop"
        raise ValueError(f"{path} leads nowhere, since {cause}; write a path such as ~/worlds") from None


SpecPath = Annotated[Path, AfterValidator(beside_the_file)]
"""A path in a batch file. A relative one starts from the file's folder."""

S = TypeVar("S", bound=Spec)


class _Loader(yaml.SafeLoader):
    """A YAML loader that refuses a repeated key, where the usual one silently keeps the last."""

    def construct_document(self, node: yaml.Node) -> Any:
        """Build the document, unless nested aliases would expand a few lines into more than the size limit."""
        waiting, size = [node], 0
        while waiting:
            value = waiting.pop().value
            if (size := size + 1 + len(value)) > 2 * SIZE_LIMIT:
                raise ValueError("its aliases stand for more than a batch file may hold")
            if isinstance(value, list):
                waiting += [part for item in value for part in (item if isinstance(item, tuple) else [item])]
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Read a YAML mapping, and refuse a key that is given twice."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_spec(spec: type[S], data: Any, *, source: str, folder: Path = Path()) -> S:
    """Validate plain data against the schema `spec`, and return the result. `source` names the data in an error."""
    if not isinstance(data, dict):
        raise BranchworkError(f"{source} must hold `key: value` lines, such as `size: 100`.")
    try:
        return spec.model_validate(data, context={"folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        message = first["msg"].removeprefix("Value error, ")
        ending = "" if message.endswith("?") else "."
        raise BranchworkError(f"{source}: {where + ': ' if where else ''}{message}{ending}") from None


def read_spec(spec: type[S], path: Path) -> S:
    """Read a YAML file and validate it against the schema `spec`."""
    text = _LAYOUT.sub(lambda gap: gap[0].replace("\xa0", " ").expandtabs(2), read_text(path, limit=SIZE_LIMIT))
    try:
        data = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BranchworkError(f"{path}{line} is not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise BranchworkError(f"{path} is not valid YAML: {str(error).splitlines()[0]}.") from None
    _warn_of_cut_text(text, path)
    return parse_spec(spec, {} if data is None else data, source=str(path), folder=path.parent)


def _warn_of_cut_text(text: str, path: Path) -> None:
    """Warn where YAML takes the rest of an unquoted text for a comment, as in `premise: Room #5 is haunted`.

    A `#` with two spaces before it and one after is how comments are usually written, and is left alone.
    """
    for token in yaml.scan(text, _Loader):
        if isinstance(token, yaml.ScalarToken) and token.plain and re.search(r"[^\W\d]", token.value):
            comment = (_COMMENT_AFTER_WORDS if " " in token.value else _COMMENT).match(text, token.end_mark.index)
            if comment:
                log.warning(
                    "%s, line %d: YAML drops %r as a comment; if it is part of the text, put the whole text in quotes.",
                    path,
                    token.end_mark.line + 1,
                    comment[0].strip(),
                )
