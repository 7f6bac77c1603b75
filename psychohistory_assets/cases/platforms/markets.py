"""Read Manifold's markets and Autocast's tournament questions."""

from string import ascii_uppercase

from psychohistory_assets.cases.dates import day_of, read_date
from psychohistory_assets.cases.forms import Fields, objects_in


def manifold_question(market: Fields) -> Fields:
    """Convert a Manifold market to the plain columns of a question."""
    kind, answers = market["outcome_type"], objects_in(market.get("answers"))
    if kind != "BINARY" and not (answers and market.get("should_answers_sum_to_one", True)):
        raise ValueError(f"a {kind} market is not yes or no, and lists no answers of which just one is right")
    plain = {
        "id": market.get("id"),
        "question": market.get("question"),
        "background": market.get("text_description"),
        "url": market.get("url"),
        "options": [answer["text"] for answer in answers] or "Yes|No",
    }
    if not market.get("is_resolved"):
        crowd = [each.get("probability") for each in answers or [market]]
        return plain | {"crowd": None if None in crowd else crowd}
    resolution = market["resolution"]
    if resolution in ("MKT", "CHOOSE_MULTIPLE"):
        raise ValueError(f"the market resolved to {resolution}, and not to one answer")
    return plain | {
        "asked": day_of(market["created_time"] / 1000),
        "resolved": day_of(market["resolution_time"] / 1000),
        "outcome": next((answer["text"] for answer in answers if answer.get("id") == resolution), resolution),
    }


def autocast_question(question: Fields) -> Fields:
    """Convert an Autocast question to the plain columns."""
    if question["qtype"] not in ("t/f", "mc"):
        raise ValueError("a question that asks for a number has no options to choose from")
    plain = {name: question.get(name) for name in ("id", "question", "background")}
    plain["options"] = options = question["choices"] if question["qtype"] == "mc" else None
    forecasts = objects_in(question.get("crowd"))
    if answer := question.get("answer"):
        asked = read_date(question["publish_time"])
        forecasts = [entry for entry in forecasts if read_date(entry["timestamp"]) <= asked]
        answer = dict(zip(ascii_uppercase, options or (), strict=False)).get(answer, answer)
        plain |= {"asked": asked, "outcome": answer, "resolved": question.get("close_time")}
    return plain | {"crowd": forecasts[-1]["forecast"] if forecasts else None}
