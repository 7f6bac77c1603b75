import os
import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="torch uses GNU OpenMP only on Linux")
@pytest.mark.parametrize(("chosen", "spins"), [({}, 1000), ({"OMP_WAIT_POLICY": "passive"}, 0)])
def test_idle_torch_threads_spin_briefly_unless_the_user_has_chosen(chosen, spins):
    others = {name: value for name, value in os.environ.items() if name not in ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY")}
    environment = others | chosen | {"OMP_DISPLAY_ENV": "verbose"}
    ran = subprocess.run([sys.executable, "-c", "import branchwork, torch"], env=environment, capture_output=True)
    assert f"GOMP_SPINCOUNT = '{spins}'" in ran.stderr.decode()
