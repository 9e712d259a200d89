# The demo's trial. After `causynth demo`: causynth run --config deployments/trial.yaml
input: ../out/demo/trial.csv
out: ../out/trial

treatment: treated
outcome: sbp_12_weeks
covariates: [age, sex, smoker, bmi, sbp_baseline]
randomized: true

rules:
  bounds:
    age: {min: 18}

gate:
  sensitive: [dizziness]
  subgroups: [sex]
