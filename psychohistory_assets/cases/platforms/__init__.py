"""Turn the exports of forecasting platforms into the plain columns of a question.

An export shows a question as it stood on the day of the export. An open question is therefore asked today, with today's
crowd. A resolved one is asked on the day that it opened, with that day's crowd or none, because the last price gives
the answer away. Each reader picks out the fields that it knows to be safe, and drops the rest.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from branchwork_resources.records import Record
from psychohistory_assets.cases.forms import Fields, objects_in
from psychohistory_assets.cases.platforms import forecastbench, markets, metaculus


def unpack_questions(records: Iterable[Record], path: Path) -> Iterator[Record]:
    """Yield a record for each question, even where the file wraps many in one object."""
    for record in records:
        fields = record.fields
        if objects_in(fields.get("questions")):
            inner = list(forecastbench.questions_of_round(fields, path))
        else:
            inner = objects_in(fields.get("results") or fields.get("resolutions")) if len(fields) < 6 else []
        for found in inner or [fields]:
            group = found.get("group_of_questions")
            members = objects_in(group.get("questions")) if isinstance(group, dict) else []
            for each in [found | {"question": member} for member in members] or [found]:
                yield Record(record.line, each, record.fault)


def plain_form(fields: Fields) -> Fields:
    """Convert a record from any known platform to the plain columns. Raises ValueError if it has no fixed answers."""
    inner = fields["question"] if isinstance(fields.get("question"), dict) else None
    try:
        if "outcome_type" in fields and "created_time" in fields:
            return markets.manifold_question(fields)
        if "id_of_post" in (inner or fields) or "api_json" in (inner or fields):
            return metaculus.saved_question(inner or fields)
        if inner is not None or "aggregations" in fields:
            return metaculus.api_question(fields, inner or fields)
        if "question_title" in fields and "post_id" in fields:
            return metaculus.downloaded_row(fields)
        if "qtype" in fields:
            return markets.autocast_question(fields)
    except (AttributeError, IndexError, KeyError, OSError, OverflowError, TypeError):
        raise ValueError("it is not laid out as its platform's exports are; export it again") from None
    is_forecastbench = "forecast_due_date" in fields or "freeze_datetime" in fields
    return forecastbench.plain_question(fields) if is_forecastbench else fields
