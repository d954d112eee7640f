# 熵权 TOPSIS: closeness to the best value of every indicator.
name: topsis
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: higher, Illiteracy: lower, Life Exp: higher, Murder: lower, HS Grad: higher}
method: topsis
