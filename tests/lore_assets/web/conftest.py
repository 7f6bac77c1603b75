import threading

import pytest
import uvicorn
from playwright.sync_api import expect

from branchwork.server.guard import Guard
from branchwork.server.server import address, listen
from branchwork_resources.storage.vectors import Vectors
from lore_assets.web import create_app
from tests.lore_assets.stand_ins import ScriptedJudge

expect.set_options(timeout=120_000)


@pytest.fixture
def visit(browser):
    """Open the page of an app on a model. It must load nothing from elsewhere, raise no error and open no alert."""
    context, listener, problems, servers = browser.new_context(), listen("127.0.0.1", 0), [], []

    home = address(listener)

    def start(model=None, judge=None):
        """With no model, another tab on the same app."""
        if model:
            judge = judge or ScriptedJudge()
            start.app = app = create_app(Vectors(), lambda: model, judge)
            server = uvicorn.Server(uvicorn.Config(Guard(app), log_level="error", ws="none"))
            servers.append((server, thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)))
            thread.start()
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: home in request.url or problems.append(request.url))
        page.goto(home)
        expect(page.locator("#draft")).to_be_focused()
        return page

    yield start
    context.close()
    for server, thread in servers:
        server.should_exit = True
        thread.join()
    assert problems == []
