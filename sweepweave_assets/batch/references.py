"""How a batch file names a checkpoint: as `BATCH/STAGE`, perhaps with `@DIGEST`, or as a folder."""

import re

NAMED = re.compile(r"(?P<batch>\w[\w.-]*)/(?P<stage>(?i:sft|grpo))(?:@(?P<digest>[0-9a-f]+))?")


def is_folder(reference: str) -> bool:
    """Return whether a checkpoint's reference is a path, as opposed to a name such as `demo/sft`."""
    return not NAMED.fullmatch(reference)
