"""`branchwork backfill`."""

import click

from branchwork.output import json_option, print_json, print_text
from branchwork_resources.errors import BranchworkError

STORYWORLD_JOBS = ("build_corpus", "rescore", "train", "train_sft")
FORECAST_JOBS = ("train_forecaster", "rescore_forecasts")


@click.command()
@click.argument("job", metavar="JOB", type=click.Choice([*STORYWORLD_JOBS, *FORECAST_JOBS], case_sensitive=False))
@click.argument("given", metavar="[BATCH]...", nargs=-1)
@click.option("--all", "every", is_flag=True, help="Every batch that has what the job reads.")
@click.option("--failed", is_flag=True, help="Every batch in which the job failed or is unfinished.")
@click.option("--no-wait", is_flag=True, help="Leave the backfill to the daemon, and print its ID.")
@json_option
def command(job: str, given: tuple[str, ...], every: bool, failed: bool, no_wait: bool, as_json: bool) -> None:
    """Run a job for many batches.

    JOB is build_corpus, rescore, train or train_sft for storyworlds, and train_forecaster or rescore_forecasts for
    forecasts. Each BATCH is an ID or a batch file.

    While `branchwork ui` or a deployment's daemon runs, this is a Dagster backfill,
    with several batches at once. Otherwise the batches run here, one after another.
    """
    if bool(given) + every + failed != 1:
        raise click.UsageError("Give either batches, --all or --failed.")
    from branchwork import backfills
    from branchwork.pipelines import PSYCHOHISTORY, SWEEPWEAVE
    from branchwork.progress import progress_bars
    from branchwork_resources.orchestration.instance import open_instance
    from branchwork_resources.orchestration.runs import daemon_is_running
    from branchwork_resources.storage.tables import Tables

    pipeline = SWEEPWEAVE if job in STORYWORLD_JOBS else PSYCHOHISTORY
    with open_instance() as instance:
        if given:
            batches = backfills.named(Tables(), instance, pipeline, given)
        else:
            batches = (backfills.ready if every else backfills.failed)(Tables(), instance, pipeline, job)
        if not batches:
            click.echo(f"No batch {'is ready for' if every else 'has failed in'} {job}.", err=True)
            return
        if no_wait:
            backfill_id = backfills.submit(instance, pipeline, job, batches)
            if as_json:
                print_json({"backfill_id": backfill_id, "batches": batches})
            else:
                print_text(f"The backfill {backfill_id} of {len(batches)} batches runs while `branchwork ui` does.")
            return
        if daemon_is_running(instance):
            with progress_bars():
                outcomes = list(backfills.follow(instance, backfills.submit(instance, pipeline, job, batches), batches))
        else:
            outcomes = list(backfills.one_by_one(pipeline, job, batches))
    for outcome in outcomes:
        if as_json:
            print_json(vars(outcome))
        else:
            print_text(f"{outcome.batch_id}: {outcome.error or 'done'}")
    if failures := sum(bool(outcome.error) for outcome in outcomes):
        raise BranchworkError(
            f"{failures} of {len(batches)} batches failed; fix the cause and run `branchwork backfill {job} --failed`."
        )
