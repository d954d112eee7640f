# The first component of ranks that are made normal.
name: normal_scores
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: higher, Illiteracy: lower, Life Exp: higher, Murder: lower, HS Grad: higher}
normalize: normal_score
