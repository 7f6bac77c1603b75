from types import SimpleNamespace

from resources import progress
from resources.compute import pod_worker


def test_the_end_of_progress_is_always_sent_even_if_its_fractions_fall_short(monkeypatch):
    monkeypatch.setattr(pod_worker, "REPORT_EVERY_SECONDS", 3600)
    sent = []
    with progress.listening(pod_worker._ToRun(SimpleNamespace(report_custom_message=sent.append)).progress):
        world = progress.Progress("Writing worlds", 1)
        for _ in range(10):
            world.advance(0.1)
    assert world.done < 1
    assert [done for _, done, _ in sent] == [0, world.done]
