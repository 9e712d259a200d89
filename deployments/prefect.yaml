# Register with deploy.sh. Workers import the installed package, so no code is pulled.
name: causynth
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /tmp

definitions:
  # A run takes its settings from the job file. An input or an out that is set here overrides the file's.
  job: &job
    job_file: "{{ $CAUSYNTH_JOB }}"
    input: "{{ $CAUSYNTH_INPUT }}"
    out: "{{ $CAUSYNTH_OUT }}"
  synthesis: &synthesis
    entrypoint: causynth_flows.synthesis:synthesize
    work_pool: {name: causynth}
    parameters: *job

deployments:
  - <<: *synthesis
    name: on-demand
    concurrency_limit: 4

  - <<: *synthesis
    name: nightly
    concurrency_limit: {limit: 1, collision_strategy: CANCEL_NEW}
    schedules:
      - {cron: "0 2 * * *", timezone: UTC}

  - <<: *synthesis
    name: after-extract
    description: Runs when a run of the deployment "extract" completes. Put your own upstream deployment's name here.
    concurrency_limit: 1
    triggers:
      - type: event
        expect: [prefect.flow-run.Completed]
        match_related:
          prefect.resource.role: deployment
          prefect.resource.name: extract

  - name: find-a-causal-graph
    entrypoint: causynth_flows.synthesis:discover_graph
    work_pool: {name: causynth}
    parameters: *job
    concurrency_limit: 2

  - name: run-a-study
    entrypoint: causynth_flows.study:study
    work_pool: {name: causynth-studies}
    parameters: {name: spurious, out: "{{ $CAUSYNTH_OUT }}/studies"}
    concurrency_limit: 1
