# The credit rating from each rater's marks, which the query averages.
# marks.csv is made up, with three raters whose means are those of credit_5c.csv.
name: by_rater
source:
  database: credit.duckdb
  query: SELECT firm, avg(COLUMNS(* EXCLUDE (firm, rater))) FROM marks GROUP BY firm
entity: firm
indicators: [character, capacity, capital, collateral, conditions]
matrix: covariance
