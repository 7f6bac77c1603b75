import time

from branchwork import progress
from branchwork_resources.progress import Progress
from tests.tools.programs import eventually


def test_a_redirected_log_gets_counts_rate_time_left_and_cost_while_nothing_advances(capsys, monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    printed = []
    with progress.progress_bars(lambda: "It cost 3."):
        worlds = Progress("Writing worlds", 1_200_000)
        time.sleep(0.02)
        worlds.advance(300_000.5)
        eventually(
            lambda: printed.append(capsys.readouterr().err) or "".join(printed).count("0.5 of 1,200,000") > 1,
            "lines",
        )
    assert " a minute, 0:00:0" in "".join(printed) and "left. It cost 3.\n" in "".join(printed)
