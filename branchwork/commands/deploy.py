from pathlib import Path

import click

from branchwork.output import print_text


@click.command()
@click.argument("cluster_file", type=click.Path(path_type=Path))
@click.option("--print", "only_print", is_flag=True, help="Print the manifests, less the Secrets, and apply nothing.")
def command(cluster_file: Path, only_print: bool) -> None:
    """Deploy Branchwork to the Kubernetes cluster of kubectl's current context."""
    import yaml

    from branchwork.deployment.apply import deploy
    from branchwork.deployment.render import UI_PORT, manifests, namespace
    from branchwork_resources.batches.files import read_spec
    from branchwork_resources.compute.cluster import Cluster

    cluster = read_spec(Cluster, cluster_file)
    if only_print:
        click.echo(yaml.safe_dump_all([namespace(cluster), *manifests(cluster)], sort_keys=False), nl=False)
        return
    applied, kubectl = deploy(cluster), f"kubectl --namespace {cluster.namespace}"
    print_text(f"Applied {len(applied)} objects in the namespace {cluster.namespace}.")
    print_text(f"  Watch them start:  {kubectl} get pods --watch")
    print_text(f"  Open the UI:       {kubectl} port-forward service/branchwork-webserver {UI_PORT}")
    print_text(f"  Run a command:     {kubectl} exec deploy/branchwork-sweepweave -- branchwork status")
