# Deploys the credit example to your own Prefect server. From this folder:
#   prefect work-pool create local --type process
#   prefect --no-prompt deploy --all
#   prefect worker start --pool local
#   prefect deployment run eigenindex/credit
name: eigenindex

build:
  # Refuses a cron expression for which Prefect would skip days.
  - eigenindex.flows.steps.check_schedules: {}
  # The example's database is not in the repository. Your own index needs no such step.
  - eigenindex.flows.examples.create_database:
      database: examples/credit/credit.duckdb
      table: ratings
      csv: examples/credit/credit_5c.csv

# There is no `pull` section, so runs start in the folder from which you deployed.

deployments:
  - name: credit
    entrypoint: eigenindex.flows.index:run_index
    parameters:
      definition: examples/credit/credit.yaml
    # A worker follows this schedule. The one in the definition is for `eigenindex serve`.
    schedules:
      - cron: "0 6 * * 1"
        timezone: Asia/Shanghai
    work_pool:
      name: local
    concurrency_limit: 1
    # The flow checks its own parameters, and takes `components=2` as well as "2".
    enforce_parameter_schema: false
