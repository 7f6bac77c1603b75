import json
import lzma
import runpy
from pathlib import Path

from sweepweave_assets.publishing.report.curves import training_curves
from sweepweave_assets.publishing.report.training import write_training_report
from sweepweave_assets.scoring.scorer import NO_JUDGE
from sweepweave_assets.storyworld import world_from
from sweepweave_assets.storyworld.passages import Passages
from sweepweave_assets.training.diversity import diversity
from sweepweave_assets.training.tables import EVALUATIONS, METRICS
from tests.ferry import ferry
from tests.sweepweave_assets.training.drafted import judged, store_evaluation
from tests.tools.clients import tables
from tests.tools.programs import ROOT


def test_each_writers_passages_stand_side_by_side_as_text_and_can_be_kept(tmp_path):
    qualities = {"base": [0.2] * 4, "sft": [0.0] * 4, "grpo": [0.6] * 4, "teacher": [0.7] * 4}
    store_evaluation("b", qualities, {"base": [0] * 4, "teacher": [0] * 4})
    passages = Passages(world_from(ferry()))
    habit = passages.reworded({p.name: "As you <script>go</script>." for p in passages if p.reaction})
    worlds = {"grpo": {"world": json.dumps(habit)}, "sft": {"world": None, "status": "error"}}
    tables[EVALUATIONS].replace("b", [row | worlds.get(row["writer"], {}) for row in tables[EVALUATIONS].rows("b")])

    found = diversity(tables, "b")
    assert (found["grpo"]["commonest_opening"], found["grpo"]["opening_share"]) == ("as you", 1)
    assert found["base"]["opening_share"] < 0.5 and "sft" not in found
    page = write_training_report(tables, "b", 5.0).read_text()
    _, base, sft, grpo, teacher = page.split("Its result</th>")[1].split("</tr>")[0].split("<td")
    assert "As you &lt;script&gt;" in grpo and base.strip() == teacher.strip() != sft.strip()
    assert "may have learnt to please the scorer" in page
    assert "By the scorer's own measure, it made up 80% of the teacher's lead." in page

    runpy.run_path(ROOT / "benchmarks" / "training" / "keep_worlds.py")["keep_worlds"]("b", tmp_path / "kept.xz")
    kept = [json.loads(line) for line in lzma.decompress((tmp_path / "kept.xz").read_bytes()).splitlines()]
    assert [row["writer"] for row in kept] == ["base", "sft", "grpo"] * 4
    assert kept[2] == {"writer": "grpo", "config_id": kept[0]["config_id"], "world": json.dumps(habit)}


def test_the_notices_name_the_quick_scorer_and_set_their_keys_as_code():
    store_evaluation("b", {"base": [0.2] * 2, "sft": [0.6] * 2, "teacher": [0.7] * 2})
    tables[EVALUATIONS].replace("b", [row | {"rubric": f"r-{NO_JUDGE}-1"} for row in tables[EVALUATIONS].rows("b")])
    shown = write_training_report(tables, "b", 5.0).read_text().split("<main")[1].split("</main>")[0]
    assert "<code>training.judge</code>" in shown and "<code>training.scorer: batch</code>" in shown
    assert "`" not in shown and "By the quick scorer's own measure, it made up 80%" in shown


def test_an_evaluation_without_quality_has_its_curves_and_its_scores(cli):
    assert "branchwork train b" in cli("view", "training/b", ok=False).stderr
    steps = [{"measure": "loss", "step": step, "value": 1 / step} for step in range(1, 5001)]
    others = [{"measure": "heldout_loss", "step": 0, "value": 2.0}, {"measure": "accuracy", "step": 1, "value": 0.5}]
    others += [{"measure": name, "step": 2, "value": 0.5} for name in ("accuracy", "kl")]
    others += [{"measure": "kl", "step": 1, "value": 0.0}]
    tables[METRICS["sft"]].replace("b", steps + others)
    scores = {"base": (4.0, 4.2), "sft": (5.5, 5.7), "grpo": (5.4, 5.9)}
    written = [
        judged(str(n), score) | {"writer": w, "config_id": str(n)} for w in scores for n, score in enumerate(scores[w])
    ]
    tables[EVALUATIONS].replace("b", written)
    [(stage, curves)] = training_curves(tables, "b").items()
    assert (stage, list(curves.charts), curves.steady) == ("sft", ["loss", "kl"], {"accuracy": 0.5})
    assert "held out" in curves.charts["loss"] and len(curves.charts["loss"]) < 6000
    page = Path(json.loads(cli("view", "training/b", "--json").stdout)["path"]).read_text()
    assert curves.charts["loss"] in page and "accuracy always 0.5" in page
    assert page.index("<b>4.100</b>") < page.index("<b>5.600</b>")
