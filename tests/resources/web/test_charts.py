import base64
import math
from xml.etree import ElementTree

import pytest

from branchwork_resources.web import charts

SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = '<script>"&'


def marks(chart, name):
    return list(ElementTree.fromstring(chart).iter(SVG + name))


def labels(chart):
    return [text.text for text in marks(chart, "text")]


@pytest.mark.parametrize(
    "chart",
    [
        charts.lines({HOSTILE: [(0, 1)], "b": []}, title=HOSTILE),
        charts.histogram([1], (0, 1), title=HOSTILE, x_label=HOSTILE),
        charts.scatter({"a": [(0, 1, 4)]}, title=HOSTILE, y_label=HOSTILE),
    ],
    ids=["lines", "histogram", "scatter"],
)
def test_labels_stay_text(chart):
    assert HOSTILE in labels(chart)
    assert ElementTree.fromstring(chart).get("aria-label") == HOSTILE


@pytest.mark.parametrize("values", [[], [0], [3, 3], [1e-7, 2e-7], [5.001, 5.004], [-4e9, 7e9], [math.nan, 1, None]])
def test_a_curve_stays_inside_its_frame_and_its_ticks_differ(values):
    chart = charts.lines({"loss": list(enumerate(values))}, title="Loss")
    dots = marks(chart, "circle")
    assert len(dots) == sum(value is not None and math.isfinite(value) for value in values)
    assert all(0 < float(dot.get("cx")) < 480 and 0 < float(dot.get("cy")) < 220 for dot in dots)
    ticks = [text.text for text in marks(chart, "text") if text.get("text-anchor") == "end"]
    assert len(set(ticks)) == len(ticks) >= 2


def test_bins_are_as_tall_as_their_counts_and_grey_under_the_threshold():
    low, high = marks(charts.histogram([2, 0, 4], (0, 3), title="Scores", threshold=2), "rect")
    assert float(high.get("height")) == pytest.approx(2 * float(low.get("height")), abs=0.2)
    assert (low.get("class"), high.get("class")) == ("faint", "fill-0")


def test_a_calibrated_point_lies_on_the_diagonal():
    chart = charts.scatter({"model": [(0.5, 0.5)]}, title="Reliability", reliability=True)
    (dot,), diagonal = marks(chart, "circle"), marks(chart, "line")[-1]
    for axis in "xy":
        middle = (float(diagonal.get(f"{axis}1")) + float(diagonal.get(f"{axis}2"))) / 2
        assert float(dot.get(f"c{axis}")) == pytest.approx(middle, abs=0.1)


def test_the_markdown_form_holds_the_whole_chart():
    image = charts.markdown(chart := charts.histogram([2], (0, 1), title="a > b", x_label="a > b"))
    assert labels(base64.b64decode(image.removesuffix(")").split(",")[1])) == labels(chart)
    assert "a > b" in labels(chart)


def test_numbers_read_short():
    values = [0, -0.0, 0.125, 42, 1250, 12_500, 999_999, 3_100_000]
    assert list(map(charts.number, values)) == ["0", "0", "0.125", "42", "1,250", "12.5k", "1M", "3.1M"]
