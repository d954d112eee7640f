# Well-being in the US states in the 1970s. Data: US Census Bureau, through R's `state.x77`.
name: states
source:
  database: states.duckdb
  table: states
entity: state

indicators:
  Income: higher        # more of it raises the score
  Life Exp: higher
  HS Grad: higher
  Illiteracy: lower     # more of it lowers the score
  Murder: lower

schedule: {cron: "30 2 * * *", timezone: America/New_York}   # for `eigenindex serve`
