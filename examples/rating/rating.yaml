# A monthly credit rating. The source holds three months; the ledger keeps them all.
name: rating
title: Customer credit rating
source: {database: warehouse.duckdb, table: customer_months}
entity: customer
period: month
by: market                  # each market has its own model, ranks and gates
indicators:
  income: {direction: higher, transform: log, min: 1, label: Monthly income}
  savings: {direction: higher, label: Months of savings}
  utilisation: {direction: lower, min: 0, label: Share of the credit limit in use}
  days_late: {direction: lower, min: 0, label: Days late}
frozen: true                # only --refit fits a model, the first time too
accumulate: true
on_invalid: exclude
grades: {cuts: [-2, -0.7, 0.7, 2]}
outcome: defaulted          # known two months later
stale_after: 35d
retention: {runs: 3}
schedule: {cron: "0 6 2 * *"}
