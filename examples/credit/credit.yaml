# Ten firms rated on the five Cs of credit. Each cell is the mean of eight ratings.
# The results are written back into the source database, beside the table.
name: credit
source:
  database: credit.duckdb
  table: ratings
output: credit.duckdb
entity: firm
indicators: [character, capacity, capital, collateral, conditions]
matrix: covariance      # all five are marks out of 100, so their spreads are comparable
schedule: {cron: "0 6 * * 1", timezone: Asia/Shanghai}
