# Regression scores of one common factor, as R's factanal gives them.
name: factor
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: higher, Illiteracy: lower, Life Exp: higher, Murder: lower, HS Grad: higher}
method: factor
