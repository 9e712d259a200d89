input: trial.csv
out: out
treatment: treated
outcome: sbp_12_weeks
randomized: true
stability_seconds: 0
gate: {refits: 2, max_membership_auc: 0.7}
