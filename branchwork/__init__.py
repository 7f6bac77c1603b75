"""Branchwork's Python API, its command line, and the web server that mounts its pages."""

from branchwork.api import definitions, partitions, play, repair, run, score, worlds, write
from branchwork_resources.errors import BranchworkError

__all__ = ["BranchworkError", "definitions", "partitions", "play", "repair", "run", "score", "worlds", "write"]
