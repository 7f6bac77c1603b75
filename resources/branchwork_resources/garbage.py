"""Making Python's garbage collector run less often, for work that makes many objects and little garbage."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def reduce_gc() -> None:
    """Run the garbage collector less often from now on.

    A parsed world is tens of thousands of objects with no reference cycle, and by default every 700 of them start a
    collection. Do not use this in training, where a cycle may hold a tensor.
    """
    gc.set_threshold(100_000)


@contextmanager
def reduced_gc() -> Iterator[None]:
    """Run the garbage collector less often during the block."""
    usual = gc.get_threshold()
    reduce_gc()
    try:
        yield
    finally:
        gc.set_threshold(*usual)
