#!/usr/bin/env bash
# Writes infra/.env with fresh random secrets. It never overwrites one.
set -euo pipefail -o noclobber
umask 077
for name in POSTGRES_PASSWORD PREFECT_PASSWORD S3_ROOT_PASSWORD S3_PIPELINE_SECRET S3_CONSUMER_SECRET; do
  echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done > "${1:-$(dirname "$0")/.env}"
