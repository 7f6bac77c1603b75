# One image for every pod. From the repository's root:
#   docker build -f k8s/Dockerfile -t REGISTRY/branchwork:0.3.0 .
# vLLM compiles kernels as it starts, so the image keeps the C and CUDA compilers.
FROM nvidia/cuda:13.0.1-devel-ubuntu24.04

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp branchwork \
    && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1

WORKDIR /src
COPY pyproject.toml constraints.txt README.md workspace.yaml ./
COPY branchwork branchwork
COPY lore_assets lore_assets
COPY psychohistory_assets psychohistory_assets
COPY resources resources
COPY sweepweave_assets sweepweave_assets
COPY sweepweave_env sweepweave_env
RUN pip install --no-cache-dir -c constraints.txt ".[vllm,wandb]"

USER 10001:10001
WORKDIR /tmp
ENTRYPOINT []
CMD ["branchwork", "--help"]
