# 熵权法: an indicator weighs more the more unevenly it is spread.
name: entropy
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: higher, Illiteracy: lower, Life Exp: higher, Murder: lower, HS Grad: higher}
method: entropy
