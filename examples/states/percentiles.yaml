# The mean of percent ranks, as in the Social Vulnerability Index.
name: percentiles
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: higher, Illiteracy: lower, Life Exp: higher, Murder: lower, HS Grad: higher}
normalize: percent_rank
method: equal_weights
