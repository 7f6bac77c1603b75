"""Step functions for tests of where and how a step runs, and a way to run one as an asset."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.progress import Progress, log
from branchwork_resources.settings import Settings


def describe(text):
    log.info("working on %s", text)
    Progress("Counting", 3).advance(3)
    return {"text": text, "user": os.getuid(), "pid": os.getpid()}


def leak():
    token = os.environ["HF_TOKEN"]
    print("printed", token)
    log.warning("logged %s", token)
    subprocess.run(["echo", "echoed", token], check=True)
    return {"length": len(token)}


def fail(kind):
    print("about to fail")
    error = {"mendable": BranchworkError, "transient": TransientError, "crash": KeyError}[kind]
    raise error(f"It went wrong with {os.environ.get('HF_TOKEN')}.")


def hang_once(marker):
    """Work for ever the first time. The second time, find the first time's work and finish."""
    path = Settings().home / marker
    if path.exists():
        return {"resumed": True}
    path.touch()
    print("saved the first half")
    time.sleep(600)


def flake(counter, failures):
    path = Path(counter)
    path.write_text((path.read_text() if path.exists() else "") + "x")
    if len(path.read_text()) <= failures:
        raise TransientError("The server is down.")
    return {"attempts": len(path.read_text())}


def die(models, counter, deaths):
    path = Path(counter)
    path.write_text((path.read_text() if path.exists() else "") + "x")
    if len(path.read_text()) <= deaths:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"attempts": len(path.read_text()), "model": models.settings.model}


def name_the_server(models):
    return {"server": models.settings.model_url}


def exhaust_memory():
    print("allocating")
    time.sleep(1)
    return {"size": len(b"x" * 2**30)}


@dataclass
class Outcome:
    run_id: str
    metadata: dict | None
    error: str | None
    log: str


def materialize(function, step="sft", shards=None, **arguments):
    import dagster as dg

    from branchwork_resources.compute import Compute
    from branchwork_resources.orchestration.instance import open_instance

    @dg.asset(pool="gpu")
    def work(context: dg.AssetExecutionContext, compute: Compute):
        if shards:
            return dg.MaterializeResult(
                metadata={"shards": compute.run_shards(context, step, function, shards, **arguments)}
            )
        return dg.MaterializeResult(metadata=compute.run(context, step, function, **arguments))

    with open_instance() as instance:
        result = dg.materialize([work], resources={"compute": Compute()}, instance=instance, raise_on_error=False)
        everything = "\n".join(
            entry.user_message + dg.serialize_value(entry) for entry in instance.all_logs(result.run_id)
        )
    made, failures = result.asset_materializations_for_node("work"), result.get_step_failure_events()
    error = failures[0].step_failure_data.error if failures else None
    return Outcome(
        result.run_id,
        {key: entry.value for key, entry in made[0].metadata.items()} if made else None,
        error and (error.cause or error).message,
        everything,
    )


def in_background(function, step="sft", **arguments):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(materialize, function, step, **arguments)
    pool.shutdown(wait=False)
    return future
