# CRITIC: an indicator weighs more the more it varies and the less it repeats the others.
name: critic
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: higher, Illiteracy: lower, Life Exp: higher, Murder: lower, HS Grad: higher}
method: critic
