"""Stable hashes of values, files and source code, and random seeds derived from them."""

import ast
import hashlib
import importlib
import json
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

_TEXT = "branchwork_resources.text"
_SOURCE = (".py", ".json", ".yaml", ".txt", ".npz", ".html", ".css", ".js")


def digest(*parts: Any, length: int = 16) -> str:
    """Return a hexadecimal hash of JSON-serialisable values, which is the same in every process."""
    canonical = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()[:length]


def file_digest(path: Path) -> str:
    """Return the SHA-256 hash of a file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(*parts: ModuleType) -> str:
    """Return a hash of the code of these modules and packages, ignoring comments, docstrings and layout.

    If one of them uses `branchwork_resources.text`, that package and the versions of its libraries are hashed too.
    """
    sources = [_canonical(path) for part in parts for path in _files(part)]
    if any(_TEXT in source for source in sources):
        text = importlib.import_module(_TEXT)
        sources += [*map(_canonical, _files(text)), *map(metadata.version, getattr(text, "LIBRARIES", ()))]
    return digest(sources, length=12)


def _files(part: ModuleType) -> list[Path]:
    """List the source and data files of a module or a package."""
    if not hasattr(part, "__path__"):
        return [Path(str(part.__file__))]
    return sorted(path for path in Path(part.__path__[0]).rglob("[!.]*.*") if path.suffix in _SOURCE)


@cache
def _canonical(path: Path) -> str:
    """Return a form of a source file that does not change with its comments, docstrings or layout."""
    if path.suffix == ".yaml":
        return json.dumps(yaml.safe_load(path.read_bytes()))
    if path.suffix != ".py":
        return file_digest(path)
    tree = ast.parse(path.read_bytes())
    _drop_docstrings(tree)
    return ast.unparse(tree).replace("from branchwork_resources import text", _TEXT)


def _drop_docstrings(node: ast.AST) -> None:
    if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        node.body = [line for line in node.body if not _is_docstring(line)]
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # Expressions are most of a tree, and hold no docstring.
            _drop_docstrings(child)


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)


def derive_seed(*parts: Any) -> int:
    """Hash these values into a random seed that fits the signed 32-bit field of every sampler and server."""
    return int(digest(*parts, length=8), 16) >> 1
