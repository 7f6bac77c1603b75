import threading

from lore_assets.errors import ModelUnavailable
from lore_assets.web.backlog import Backlog


def test_a_step_that_is_cut_short_by_closing_is_not_reported_as_a_failure(caplog):
    begun, model_closed = threading.Event(), threading.Event()

    def step(*_):
        begun.set()
        model_closed.wait(60)
        raise ModelUnavailable("The model was closed before it replied.")

    backlog = Backlog("descriptions", step)
    with backlog.running():
        backlog.add("default")
        assert begun.wait(60)
        backlog.close()
        model_closed.set()
    assert not caplog.records
