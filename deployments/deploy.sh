#!/usr/bin/env bash
# Makes the work pools and registers the deployments in prefect.yaml with the server at PREFECT_API_URL.
set -euo pipefail
cd "$(dirname "$0")"
: "${CAUSYNTH_OUT:?the prefix to write under}"
: "${CAUSYNTH_JOB:-${CAUSYNTH_INPUT:?the table to synthesize, unless CAUSYNTH_JOB names a job file}}"
export CAUSYNTH_JOB="${CAUSYNTH_JOB:-}" CAUSYNTH_INPUT="${CAUSYNTH_INPUT:-}"
export DO_NOT_TRACK=1

# "prefect work-pool create" would make the server fetch metadata from the internet.
python - <<'PYTHON'
from prefect.client.orchestration import get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.workers.process import ProcessWorker

template = ProcessWorker.get_default_base_job_template()
for name, limit in {"causynth": 4, "causynth-studies": 1}.items():
    pool = WorkPoolCreate(name=name, type="process", concurrency_limit=limit, base_job_template=template)
    get_client(sync_client=True).create_work_pool(pool, overwrite=True)
PYTHON
prefect --no-prompt deploy --all --prefect-file prefect.yaml
