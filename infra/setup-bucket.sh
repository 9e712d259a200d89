#!/usr/bin/env bash
# Makes the bucket "causynth", a user "pipeline" for all of it, and a user "consumer" for release/ alone.
set -euo pipefail
policies=$(dirname "$0")
MC_CONFIG_DIR=$(mktemp -d)
export MC_CONFIG_DIR MC_UPDATE=off
trap 'rm -r "$MC_CONFIG_DIR"' EXIT

for _ in $(seq 60); do
  printf '%s\n' "$MINIO_ROOT_USER" "$MINIO_ROOT_PASSWORD" | mc alias set store "$AWS_ENDPOINT_URL" && break
  sleep 1
done
mc mb --ignore-existing store/causynth

add_user() {
  printf '%s\n' "$1" "$2" | mc admin user add store
  mc admin policy create store "$1" "$policies/$1-policy.json"
  mc admin policy attach store "$1" --user "$1"
}
add_user pipeline "$S3_PIPELINE_SECRET"
add_user consumer "$S3_CONSUMER_SECRET"
