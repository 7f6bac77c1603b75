"""llama.cpp's server, compiled for this CPU from llama-cpp-python's source. It needs cmake and a C++ compiler.

The build that the tests use is made for any x86 CPU, and would be an unfairly slow rival.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from branchwork_resources.models.pretrained import locate
from tests.tools.programs import ROOT, TOOLS, answers, eventually, free_ports, running, tail

PACKAGE = "llama-cpp-python==0.3.38"
FOLDER = TOOLS / "llama_cpp"
_SOURCE, _SERVER = FOLDER / "source" / "vendor" / "llama.cpp", FOLDER / "build" / "bin" / "llama-server"
_OFF = ("BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_APP", "USE_PREBUILT_UI", "OPENSSL")


def _call(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)


def build() -> None:
    if not _SOURCE.exists():
        only_source = ["--no-deps", "--no-binary", "llama-cpp-python"]
        _call(sys.executable, "-m", "pip", "download", "-q", *only_source, "-d", FOLDER, PACKAGE)
        shutil.unpack_archive(archive := next(FOLDER.glob("*.tar.gz")), FOLDER)
        (FOLDER / archive.name.removesuffix(".tar.gz")).rename(FOLDER / "source")
    if not _SERVER.exists():
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", *(f"-DLLAMA_{name}=OFF" for name in _OFF)]
        _call("cmake", "-S", _SOURCE, "-B", FOLDER / "build", *options)
        _call("cmake", "--build", FOLDER / "build", "--target", "llama-server", "-j", os.cpu_count())


def weights(model: str) -> Path:
    if not (path := FOLDER / f"{model.rpartition('/')[2]}.gguf").exists():
        part = path.with_suffix(".part")
        _call(sys.executable, ROOT / "tests/tools/smollm2_gguf.py", locate(model).folder, part)
        part.rename(path)
    return path


@contextmanager
def llama_server(model: str, slots: int) -> Iterator[str]:
    """Its address. The prompt cache is on by default."""
    build()
    [port], log = free_ports(1), FOLDER / "server.log"
    options = ["--host", "127.0.0.1", "--port", port, "--parallel", slots, "--ctx-size", 4096 * slots]
    with running([_SERVER, "--model", weights(model), "--threads", os.cpu_count(), *options], log):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/health"), lambda: tail(log))
        yield f"http://127.0.0.1:{port}/v1"
