# The mean of min-max scaled indicators, from 0 to 1.
name: equal
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: higher, Illiteracy: lower, Life Exp: higher, Murder: lower, HS Grad: higher}
normalize: minmax
method: equal_weights
