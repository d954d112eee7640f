# The weights of the OECD/JRC Handbook on Constructing Composite Indicators.
name: handbook
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: higher, Illiteracy: lower, Life Exp: higher, Murder: lower, HS Grad: higher}
method: squared_loadings
