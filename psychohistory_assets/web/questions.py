"""The page of the ledger's questions, their evidence and the track record."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from branchwork_resources.web import charts, templates
from branchwork_resources.web.app import POLICY
from psychohistory_assets.answering.history import stated_in, tracked_questions
from psychohistory_assets.answering.track_record import SOURCE_NAMES, describe_summary, format_forecast, summary

PER_PAGE = 50

router = APIRouter()


@router.get("/questions", include_in_schema=False)
def questions(
    request: Request,
    find: str = "",
    show: Literal["all", "open", "resolved", "annulled"] = "all",
    page: Annotated[int, Query(ge=1)] = 1,
) -> HTMLResponse:
    """Render one page of the ledger's questions, filtered by words and status, under the track record."""
    every, seal = tracked_questions(request.app.state.tables)
    found = summary(every, seal)
    chosen = [
        tracked
        for tracked in reversed(every)
        if show in ("all", tracked.status)
        and find.strip().casefold() in " ".join([*sorted(tracked.ids), tracked.question.text]).casefold()
    ]
    points = [(part["stated"], part["observed"], part["events"]) for part in found["reliability"]]
    environment = templates(Path(__file__).with_name("templates"))
    environment.filters |= {"format_forecast": format_forecast, "stated": stated_in}
    html = environment.get_template("questions.html").render(
        summary=found,
        standing=describe_summary(found),
        names=SOURCE_NAMES,
        plot=charts.scatter(
            {"forecasts": points},
            title="Calibration",
            x_label="probability stated",
            y_label="share that happened",
            reliability=True,
        ),
        shown=[tracked.as_json() for tracked in chosen[(page - 1) * PER_PAGE : page * PER_PAGE]],
        matching=len(chosen),
        asked={"find": find, "show": show},
        page=page,
        has_more=page * PER_PAGE < len(chosen),
    )
    return HTMLResponse(html, headers={"Content-Security-Policy": POLICY})
