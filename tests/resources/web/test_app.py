from fastapi.testclient import TestClient

from branchwork_resources.errors import BranchworkError
from branchwork_resources.web.app import page_app


def test_a_browser_gets_an_error_as_a_page_and_a_program_gets_json(tmp_path):
    app = page_app("Test", tmp_path)

    @app.get("/thing")
    def thing(page: int = 1):
        raise BranchworkError("There is no <b>thing</b>.")

    client = TestClient(app)
    for address, status, words in [
        ("/absent", 404, "Not Found"),
        ("/thing?page=x", 422, "page: "),
        ("/thing", 400, "no"),
    ]:
        page, data = client.get(address, headers={"Accept": "text/html,*/*"}), client.get(address)
        assert page.status_code == data.status_code == status
        assert page.text.startswith("<!doctype") and words in page.text and "<b>" not in page.text
        assert words in data.json()["detail"]
