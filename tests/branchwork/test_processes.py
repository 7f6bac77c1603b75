import signal
import sys

from branchwork.processes import supervised


def test_a_hang_up_that_is_ignored_stays_ignored_while_a_child_runs():
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with supervised([sys.executable, "-c", ""]):
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
            assert callable(signal.getsignal(signal.SIGTERM))
    finally:
        signal.signal(signal.SIGHUP, usual)
