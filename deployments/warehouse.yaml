# From a database to S3, on an existing Dask cluster. Install the database's driver beside causynth.
input: postgresql+psycopg://analyst@warehouse.example.org/registry
password_block: warehouse-password
read:
  query: select * from admissions where admitted >= '2020-01-01'
out: s3://causynth

person: patient_id
missing:
  age: [999]
rules:
  inequalities:
    - {left: admitted, op: "<=", right: discharged}

compute:
  dask_address: tcp://dask-scheduler:8786
