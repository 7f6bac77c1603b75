"""A real PostgreSQL server and a real S3-compatible one (SeaweedFS), on the loopback address."""

import json
import os
import secrets
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from pyarrow import fs

from tests.tools.programs import eventually, free_ports, listening, program, running, tail

NOBODY = 65534


@contextmanager
def postgres():
    """Yields the settings that point at it. PostgreSQL refuses to run as root."""
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    [port], password = free_ports(1), secrets.token_hex(12)
    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name), Path(name, "postgres.log")
        (folder / "password").write_text(password)
        if user:
            os.chown(folder, NOBODY, NOBODY)
        create = ["--username=dagster", f"--pwfile={folder / 'password'}", "--auth=scram-sha-256", "--no-sync"]
        create += ["--encoding=UTF8", "--no-locale", folder / "data"]
        subprocess.run([program("initdb"), *create], check=True, stdout=subprocess.DEVNULL, cwd=folder, **user)
        serve = ["-D", folder / "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-c", "max_connections=400"]
        with running([program("postgres"), *serve], log, cwd=folder, **user) as server:
            eventually(lambda: "ready to accept connections" in tail(log), lambda: tail(log))
            try:
                yield {"BRANCHWORK_POSTGRES_URL": f"postgresql://dagster:{password}@127.0.0.1:{port}/postgres"}
            finally:
                server.send_signal(signal.SIGQUIT)  # A killed server would leave its shared memory behind.
                server.wait(30)


@contextmanager
def s3(folder):
    """Yields the settings that put the tables in a bucket of it."""
    ports, key, secret = free_ports(8), "branchwork", secrets.token_hex(12)
    identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [f"-{part}.port{suffix}" for part in ("s3", "master", "volume", "filer") for suffix in ("", ".grpc")]
    command = [program("weed"), "server", "-s3", f"-dir={folder}", f"-s3.config={folder / 's3.json'}"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.volumeSizeLimitMB=64", "-master.telemetry=false"]
    command += [f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)]
    command += ["-s3.port.iceberg=0", *(f"-{part}.localSocket={part}.sock" for part in ("s3", "filer"))]
    address, log = f"http://127.0.0.1:{ports[0]}", folder / "weed.log"
    with running(command, log, cwd=folder):
        eventually(lambda: listening(ports[0]), lambda: tail(log))
        fs.S3FileSystem(
            access_key=key, secret_key=secret, region="us-east-1", endpoint_override=address, allow_bucket_creation=True
        ).create_dir("bucket")
        yield {
            "BRANCHWORK_TABLES_URI": "s3://bucket/tables",
            "AWS_ENDPOINT_URL": address,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
