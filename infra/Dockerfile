# From the repository's root:
#   docker build -f infra/Dockerfile --target cpu -t causynth:cpu .
#   docker build -f infra/Dockerfile --target cuda -t causynth:cuda .

FROM python:3.11-slim AS base
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home causynth
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/opt/causynth/constraints.txt \
    DO_NOT_TRACK=1 PREFECT_SERVER_ANALYTICS_ENABLED=false
WORKDIR /opt/causynth
COPY constraints.txt .

FROM base AS cpu
RUN pip install torch --no-deps --index-url https://download.pytorch.org/whl/cpu
COPY . .
RUN pip install .
USER causynth

# PyPI's torch brings the CUDA libraries. The host needs a driver and the NVIDIA container toolkit.
FROM base AS cuda
RUN pip install torch
COPY . .
RUN pip install .
USER causynth

FROM mambaorg/micromamba:2 AS s3
RUN micromamba install --yes --name base --channel conda-forge minio-server minio-client && micromamba clean --all --yes \
    && mkdir /home/mambauser/data
COPY infra/setup-bucket.sh infra/consumer-policy.json infra/pipeline-policy.json /opt/causynth/
