import re
from statistics import fmean

from psychohistory_assets.batch import Batch, ForecastBatches
from psychohistory_assets.cases.reading import read_cases
from psychohistory_assets.training.examples import examples, tasks
from tests.psychohistory_assets.histories import chain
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
