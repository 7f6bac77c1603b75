import json
import math
from pathlib import Path

import dagster as dg
import pytest

from branchwork.launch import launch
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.training import Checkpoint
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.cases.stored import store_splits, stored_splits
from psychohistory_assets.definitions import defs
from psychohistory_assets.evaluation.summary import THRESHOLDS
from psychohistory_assets.forecasting.adapters import choose_adapter, first_unseen_day
from psychohistory_assets.forecasting.prompts import was_cut_off
from tests.psychohistory_assets.histories import BREXIT, BREXIT_TREE, INPUTS, jsonl, node, tree
from tests.resources.training.lessons import make_tiny_model
from tests.tools.clients import tables
from tests.tools.form_server import completion

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def score(cli, tmp_path, form_server):
    def score(cases, trees, *options, **expected):
        files = jsonl(tmp_path / "cases.jsonl", *cases), jsonl(tmp_path / "trees.jsonl", *trees)
        return cli("forecast", "score", *files, *options, **expected)

    return score


def test_check(cli, tmp_path):
    file = jsonl(tmp_path / "cases.jsonl", BREXIT, BREXIT | {"case_id": "late", "seed_date": "2020-01-01"})
    [found] = cli("forecast", "check", file, "--json").lines
    assert (found["cases"], found["usable"], [problem["line"] for problem in found["problems"]]) == (2, 1, [2])
    assert "line 2 (late): set aside: the chain runs backwards" in cli("forecast", "check", file).stdout
    assert "no usable case" in cli("forecast", "check", jsonl(file, {"seed_event": "Alone"}), ok=False).stderr


def test_score_prints_the_evaluation_metrics(score):
    trees = [{"case_id": "brexit", "tree": BREXIT_TREE}]
    [metrics] = score([BREXIT], trees, "--json").lines
    assert (round(metrics["perplexity"], 2), round(metrics["brier_score"], 3)) == (15.67, 0.577)
    assert metrics["loss"] == pytest.approx(math.log(metrics["perplexity"]))
    assert (metrics["match_coverage"]["exact_matches"], metrics["match_coverage"]["no_matches"]) == (2, 1)
    assert metrics["depth_metrics"]["2"]["perplexity"] == pytest.approx(2.5)
    assert "15.668" in score([BREXIT], trees).stdout


def test_leaving_out_a_hard_case_gains_nothing(score):
    result = score([BREXIT, BREXIT | {"case_id": "hard"}], [{"case_id": "brexit", "tree": BREXIT_TREE}], "--json")
    assert result.lines[0]["match_coverage"]["no_matches"] == 4
    assert "no tree" in result.stderr


def test_cases_that_share_an_answer_are_all_scored(score):
    answers = {"Dam": "Yes", "Mill": "Yes", "Bank": "Yes", "Port": "No", "Road": "No"}
    cases = [
        {
            "case_id": name,
            "seed_event": f"{name} closes",
            "seed_date": "2020-01-01",
            "outcome_chain": [{"event": event}],
        }
        for name, event in answers.items()
    ]
    trees = [{"case_id": name, "tree": tree(node("No", 0.95), node("Yes", 0.05))} for name in answers]
    result = score([*cases, {"case_id": "torn"}], trees, "--json")
    [metrics] = result.lines
    assert (metrics["cases"], metrics["brier_score"]) == (5, pytest.approx(1.085))
    assert [problem["case_id"] for problem in metrics["set_aside"]] == ["torn"] and "line 6 (torn)" in result.stderr


def test_check_shows_a_sources_passages(cli):
    [found] = cli("forecast", "check", "--source", INPUTS / "timeline-misdated.md", "--json").lines
    assert [passage["date"][5:] for passage in found["passages"]] == ["03-03", "04-10", "05-20", "09-30"]
    assert "resigns" in found["passages"][-1]["text"] and "names no day" in found["problems"][0]["reason"]


def test_questions_are_asked_resolved_and_then_learnt_from(cli, tmp_path, form_server, monkeypatch):
    monkeypatch.delenv("BRANCHWORK_MODEL_URL")
    monkeypatch.setenv("BRANCHWORK_JUDGE_URL", form_server.url)
    form_server.judge = lambda _: {"No": 0.999, "Yes": 0.001}
    (tmp_path / "ask.csv").write_text(
        "Question;Asked;Crowd;Options\nWill the ferry sail?;13.03.2025;80%;\n"
        "Which port wins?;13.03.2025;0,5|0,3|0,2;Ayr|Bude|Cork\nWill it snow?;13.03.2025;80;\n"
    )
    (notes := tmp_path / "notes").mkdir()
    (notes / "2025-03-14 ferry.txt").write_text("The ferry is laid up.")
    result = cli("forecast", "ask", tmp_path / "ask.csv", "--notes", notes, "--json")
    ferry, port = result.lines
    assert (ferry["probability"], ferry["evidence"]["passages"]) == (0.8, [])
    assert port["probabilities"] == pytest.approx({"Ayr": 0.5, "Bude": 0.3, "Cork": 0.2})
    assert 0 < ferry["evidence"]["estimates"]["model"] < 1 and "line 4: set aside" in result.stderr

    (tmp_path / "outcomes.csv").write_text(f"id,outcome,resolved\n{ferry['id']},no,2025-03-20\n")
    [record] = cli("forecast", "resolve", tmp_path / "outcomes.csv", "--json").lines
    assert (record["added"], record["open"], record["backtests"], record["brier"]) == (1, 1, 1, pytest.approx(0.64))
    assert "already resolved to No" in cli("forecast", "resolve", ferry["id"], "yes", ok=False).stderr

    told = cli("forecast", "ask", "Will the ferry sail again?", "--asked", "2025-04-01", "--notes", notes).stdout
    assert "Resolved No: Will the ferry sail?" in told and "Note of 2025-03-14: The ferry is laid up." in told
    assert int(told.split("%")[0]) < 20 and "The judge's reason:" in told
    [again] = cli("forecast", "ask", "--id", port["id"], "--crowd", "0.1|0.8|0.1", "--json").lines
    assert (again["id"], again["probabilities"]["Bude"]) == (port["id"], pytest.approx(0.8))
    [record] = cli("forecast", "resolve", port["id"], "annul", "--json").lines
    assert (record["questions"], record["annulled"]) == (3, 1)
    assert "Cannot read" in cli("forecast", "ask", "my questoins.csv", ok=False).stderr


@pytest.mark.parametrize(
    ("trees", "cause"),
    [
        ([{"case_id": "brexit", "tree": tree(node("Talks begin", 65))}], "line 1: the probability of 'Talks begin'"),
        ([{"case_id": "brexti", "tree": BREXIT_TREE}], "no case 'brexti'"),
        ([{"case_id": "brexit", "tree": BREXIT_TREE}] * 2, "2 trees for 'brexit'"),
        ([{"case_id": "brexit"}], "no `tree`"),
        ([], "no trees"),
    ],
)
def test_bad_trees_are_refused(score, trees, cause):
    assert cause in score([BREXIT], trees, ok=False).stderr


def test_match_answers_each_line_in_order(cli, tmp_path, form_server, monkeypatch):
    monkeypatch.delenv("BRANCHWORK_JUDGE_URL")
    form_server.judge = lambda asked: {"Yes": 0.99, "No": 0.01} if "quits" in asked else {"Yes": 0.01, "No": 0.99}
    predictions = ["Theresa May stays on", "May quits", "Theresa May stays on", "theresa may resigns"]
    file = jsonl(tmp_path / "pairs.jsonl", *({"actual": "Theresa May resigns", "predicted": p} for p in predictions))
    assert [line["same_event"] for line in cli("forecast", "match", file, "--json").lines] == [False, True, False, True]


def test_mistakes_are_named_before_any_work(cli, tmp_path):
    assert "no adapter 'demo/sft'" in cli("forecast", "tree", "Rates rise", "--adapter", "demo/sft", ok=False).stderr
    assert "ambiguous" in cli("forecast", "tree", "Rates rise", "--date", "01/02/2024", ok=False).stderr
    assert "did you mean demo?" in cli("forecast", "run", "dmeo", ok=False).stderr
    assert "Cannot read" in cli("forecast", "run", "demo", "--cases", tmp_path / "absent.csv", ok=False).stderr
    assert ForecastBatches(tables).load("demo").cases.name == "demo_cases.jsonl"


def test_a_batch_runs_from_cases_to_a_report_and_its_adapters_grow_trees(cli, tmp_path, home, monkeypatch):
    model = make_tiny_model(tmp_path / "tiny")
    monkeypatch.setenv("BRANCHWORK_JUDGE_MODEL", str(model))
    cases = [json.loads(line) for line in ForecastBatches(tables).load("demo").cases.read_text().splitlines()[::8]]
    cases = [case | {"outcome_chain": case["outcome_chain"][:1]} for case in cases]
    cases[-1]["seed_event"] += MARKUP
    question = {"question": "Will it snow?", "forecast_due_date": "2025-01-01", "resolution_date": "2025-02-01"}
    file = jsonl(tmp_path / "cases.jsonl", *cases, question | {"resolved_to": 1, "freeze_datetime_value": 0.8})
    (tmp_path / "crises.yaml").write_text(
        f"model: {model}\nknowledge_cutoff: 2024-01-01\nbranches: 2\nsplit: {{test: 0.33}}\n"
        "sft: {max_steps: 2, accumulation: 1}\ngrpo: {iterations: 1, prompts: 2}"
    )

    [run] = cli("forecast", "run", tmp_path / "crises.yaml", "--cases", file, "--json").lines
    assert (run["train"], run["validation"], run["test"]) == (3, 1, 2)
    results = {(r["cases"], r["form"], r["forecaster"]): r["perplexity"] for r in run["results"]}
    assert all(("all", form, name) in results for form in ("open", "closed") for name in ("baseline", "sft", "grpo"))
    assert (results["all", "closed", "uniform"], results["after_cutoff", "questions", "crowd"]) == pytest.approx(
        (4, 1.25)
    )
    sft, grpo = Checkpoint.read(Path(run["sft"])), Checkpoint.read(Path(run["grpo"]))
    assert grpo.parent == sft.digest and sft.metrics["weight_change"] > 0 and grpo.metrics["weight_change"] > 0
    report = Path(run["report"]).read_text()
    assert "Reliability, closed" in report and "&lt;script&gt;" in report and MARKUP not in report
    assert "twice the scale of the questions page" in report
    assert "Did training beat" in report and "held-out reward" in report and "What was counted as a match" in report
    assert first_unseen_day(tables, choose_adapter(tables, "crises/grpo")) > min(
        item.case.outcomes[0].date for item in stored_splits(tables, "crises")
    )
    with open_instance() as instance:
        keys = [dg.AssetCheckKey(dg.AssetKey(["psychohistory", "evaluation"]), name) for name in THRESHOLDS]
        assert not any(instance.get_latest_asset_check_evaluation_record(key).evaluation.passed for key in keys)

    monkeypatch.setenv("BRANCHWORK_HOME", str(home.rename(tmp_path / "moved")))
    asked = "forecast", "tree", "Rates rise", "--date", "2024-05-01", "--adapter", "crises/grpo", "--depth", 1
    [grown] = cli(*asked, "--json").lines
    assert grown["event"] == "Rates rise" and not any(was_cut_off(child["event"]) for child in grown["children"])
    assert ("likeliest path" if grown["children"] else "no whole event") in cli(*asked).stdout

    store_splits(tables, "crises", stored_splits(tables, "crises")[1:])
    with pytest.raises(BranchworkError, match="The cases have changed"):
        launch(defs, "rescore_forecasts", "crises")


def test_an_empty_file_of_pairs_is_named(cli, tmp_path):
    (tmp_path / "pairs.jsonl").touch()
    assert "holds no pairs" in cli("forecast", "match", tmp_path / "pairs.jsonl", ok=False).stderr


def test_a_question_that_the_provider_refuses_does_not_stop_the_others(cli, tmp_path, form_server):
    async def content_filter(body):
        is_refused = "bomb" in body["messages"][-1]["content"]
        return completion("", "content_filter") if is_refused else completion("Yes: 70%\nNo: 30%\n")

    form_server.fault = content_filter
    assert "failed 3 times" in cli("forecast", "ask", "Will the bomb go off?", ok=False).stderr
    (tmp_path / "ask.csv").write_text(
        "id,question\nferry,Will the ferry sail?\nraid,Will the bomb go off?\nsnow,Snow?\n"
    )
    result = cli("forecast", "ask", tmp_path / "ask.csv", "--json")
    stated = {line["id"]: line["evidence"]["estimates"].get("model") for line in result.lines}
    assert stated == {"ferry": 0.7, "raid": None, "snow": 0.7}
    assert "The model was not used for raid" in result.stderr and "content_filter" in result.stderr
