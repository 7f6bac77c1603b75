import re
from datetime import date
from statistics import fmean

from psychohistory_assets.batch import Batch, ForecastBatches
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.reading import read_cases
from psychohistory_assets.training.examples import examples, tasks
from tests.psychohistory_assets.histories import chain, prompt
from tests.tools.clients import tables


def test_lessons_follow_their_forms_and_do_not_teach_constant_odds():
    lessons = list(examples(read_cases(ForecastBatches(tables).load("demo").cases).usable, 3, 0))
    assert all(lesson.request.breach(lesson.completion) is None for lesson in lessons)
    assert len({tuple(re.findall(r"\d+%\n", lesson.completion)) for lesson in lessons}) > 0.9 * len(lessons)


def test_the_odds_that_are_taught_are_calibrated():
    cases = [chain(f"Seed {n}", "True", alternatives=("False", "Wrong", "Untrue")) for n in range(1000)]
    taught = [
        (chance, event == "True")
        for task, lesson in zip(tasks(cases, 3, 0), examples(cases, 3, 0), strict=True)
        if task.closed
        for event, chance in task.closed.read(lesson.completion).items()
    ]
    for low, high in ((0, 0.15), (0.15, 0.35), (0.35, 1)):
        stated, happened = zip(*(pair for pair in taught if low <= pair[0] < high), strict=True)
        assert abs(fmean(stated) - fmean(happened)) < 0.04


def test_the_defaults_are_those_of_the_design():
    sft, grpo = Batch().sft, Batch().grpo
    assert (sft.rank, sft.rate, grpo.rank, grpo.learning_rate, grpo.advantage) == (64, 3e-4, 4, 5e-4, "mean")


def test_a_question_is_taught_as_one_word_after_a_short_prompt_with_no_calendar_dates():
    text = f"Will ACME close higher on 2026-03-08 than on 2026-03-01? {'Splits are accounted for. ' * 9}"
    question = Question(id="a", text=text, asked=date(2026, 3, 1), background="A maker of rakes.", outcome="No")
    [lesson] = examples([question.as_case()], 3, 0)
    assert prompt(lesson.request).endswith("\nWill ACME close higher on day 7 than on today?")
    assert lesson.completion == "No"


def test_a_batch_of_questions_has_its_own_defaults_for_what_its_file_leaves_out():
    spec = Batch.model_validate({"sft": {"rank": 64}}).for_questions()
    assert (spec.sft.rank, spec.sft.batch_size, spec.grpo.temperature) == (64, 8, 1)
