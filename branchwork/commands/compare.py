"""`branchwork compare`"""

import click

from branchwork.output import aligned, json_option, print_json, print_text


@click.command("compare")
@click.argument("a")
@click.argument("b")
@json_option
def command(a: str, b: str, as_json: bool) -> None:
    """Compare the quality, yield and cost of two batches, config by config.

    A batch whose file says `configs_from: A` has A's configs and seeds.
    """
    from branchwork_resources.phrases import counted
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.review.comparison import compare, paired, table

    tables = Tables()

    found = compare(tables, a, b, paired(tables, a, b))
    if as_json:
        return print_json(found)
    for side in "ab":
        left_out = f"; {counted(count, 'world')} without a partner" if (count := found["unpaired"][side]) else ""
        print_text(f"{found[side]}: {', '.join(found['writers'][side])}{left_out}")
    rows = [
        [row["measure"], *(" ".join(row[side]).strip() for side in ("a", "b", "difference")), "*" * row["clear"]]
        for row in table(found)
    ]
    print_text("\n".join(["", *aligned([["", a, b, f"{b} less {a}", ""], *rows], 5), ""]))
    print_text(
        f"Of {counted(found['pairs'], 'pair')}, with 95% intervals; * marks a difference whose interval leaves out 0."
    )
    print_text(f"`branchwork serve` shows the worlds side by side at /review/?a={a}&b={b}")
