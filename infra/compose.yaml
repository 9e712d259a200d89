# causynth on one host. Make the secrets first: infra/make-env.sh
#   docker compose -f infra/compose.yaml up --build --detach
# Add "--profile gpu" for a GPU worker.
name: causynth

# One service builds each image. Several that built the same tag at once could fail.
x-causynth: &causynth
  image: causynth:cpu
  pull_policy: never
  restart: unless-stopped
  init: true
  environment: &environment
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?run infra/make-env.sh}
    AWS_ENDPOINT_URL: http://s3:9000
    AWS_ACCESS_KEY_ID: pipeline
    AWS_SECRET_ACCESS_KEY: ${S3_PIPELINE_SECRET:?run infra/make-env.sh}
    AWS_EC2_METADATA_DISABLED: "true"
    CAUSYNTH_DASK_ADDRESS: tcp://dask-scheduler:8786
    CAUSYNTH_JOB: ${CAUSYNTH_JOB:-}
    CAUSYNTH_INPUT: ${CAUSYNTH_INPUT-s3://causynth/input/table.csv}
    CAUSYNTH_OUT: s3://causynth

x-s3: &s3
  image: causynth:s3
  pull_policy: never
  environment: &s3-environment
    MINIO_ROOT_USER: root
    MINIO_ROOT_PASSWORD: ${S3_ROOT_PASSWORD:?run infra/make-env.sh}
    MINIO_UPDATE: "off"
    MINIO_BROWSER: "off"

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run infra/make-env.sh}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready --username prefect
      interval: 3s
      retries: 20

  prefect:
    <<: *causynth
    build: {context: .., dockerfile: infra/Dockerfile, target: cpu}
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_UI_STATIC_DIRECTORY: /tmp/prefect-ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40

  s3:
    <<: *s3
    build: {context: .., dockerfile: infra/Dockerfile, target: s3}
    restart: unless-stopped
    command: minio server /home/mambauser/data --address :9000
    volumes: [s3:/home/mambauser/data]
    ports: ["127.0.0.1:9000:9000"]

  bucket:
    <<: *s3
    command: bash /opt/causynth/setup-bucket.sh
    environment:
      <<: *s3-environment
      AWS_ENDPOINT_URL: http://s3:9000
      S3_PIPELINE_SECRET: ${S3_PIPELINE_SECRET}
      S3_CONSUMER_SECRET: ${S3_CONSUMER_SECRET:?run infra/make-env.sh}
    depends_on: [s3]

  deployments:
    <<: *causynth
    command: bash deployments/deploy.sh
    restart: on-failure
    depends_on:
      prefect: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}

  flow-worker:
    <<: *causynth
    command: prefect worker start --pool causynth
    depends_on: &deployed
      deployments: {condition: service_completed_successfully}

  study-worker:
    <<: *causynth
    command: prefect worker start --pool causynth-studies
    depends_on: *deployed

  dask-scheduler:
    <<: *causynth
    command: dask scheduler --port 8786 --no-dashboard

  # Dask would give each worker the host's memory ÷ its cores. 0 sets no limit.
  cpu-worker:
    <<: *causynth
    command: dask worker tcp://dask-scheduler:8786 --nworkers ${CPU_WORKERS:-2} --nthreads 1 --memory-limit ${WORKER_MEMORY:-0} --no-dashboard

  gpu-worker:
    <<: *causynth
    image: causynth:cuda
    build: {context: .., dockerfile: infra/Dockerfile, target: cuda}
    command: dask worker tcp://dask-scheduler:8786 --nthreads 1 --resources GPU=1 --memory-limit ${WORKER_MEMORY:-0} --no-dashboard
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

volumes:
  postgres:
  s3:
