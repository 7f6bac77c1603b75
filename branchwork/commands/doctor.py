"""`branchwork doctor`."""

import click

from branchwork.output import json_option, print_json, print_text


@click.command()
@click.option("--full", is_flag=True, help="Also write, score and train on a small batch, and print the rates.")
@click.option("--size", type=click.IntRange(min=2), default=16, show_default=True, help="That batch's worlds.")
@json_option
def command(full: bool, size: int, as_json: bool) -> None:
    """Check the device, the writer and the judge or their servers, memory, disk, tables and Milvus.

    Each failure comes with its remedy, and makes the exit status 1.
    """
    from branchwork.doctor.checks import CheckResult, check_all
    from branchwork.doctor.trial import trial

    def shown(result: CheckResult) -> bool:
        """Print one check's result, and return whether it passed."""
        if as_json:
            print_json(vars(result))
        else:
            remedy = f"; {result.remedy}" if result.remedy else ""
            print_text(f"{'ok' if result.ok else 'FAILED':<8}{result.check:<12}{result.found}{remedy}")
        return result.ok

    passed = [shown(result) for result in check_all()]
    if full and all(passed):
        passed += [shown(result) for result in trial(size)]
    if not all(passed):
        raise SystemExit(1)
