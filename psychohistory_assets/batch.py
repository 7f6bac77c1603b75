"""What a forecasting batch file may say."""

from pathlib import Path

from resources.batch_files import BatchFiles, Spec, SpecPath


class Batch(Spec):
    cases: SpecPath | None = None
    seed: int = 0


BATCHES = BatchFiles("psychohistory", Batch, Path(__file__).parent / "batches")
