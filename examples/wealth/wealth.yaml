# An asset-based wealth index. households.csv is made up.
name: wealth
source:
  database: wealth.duckdb
  query: SELECT *, members * survey_weight AS people FROM households
entity: household
indicators:
  electricity: higher
  fridge: higher
  motorcycle: higher
  water: categorical
  floor: categorical
missing: mean
fit_weight: survey_weight
score_scale: unit
grades: {quantiles: 5, weight: people, labels: [richest, richer, middle, poorer, poorest]}
