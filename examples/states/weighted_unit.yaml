# The same with unit-variance component scores, as SPSS saves them (FAC1_1, FAC2_1, ...).
name: weighted_unit
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: free, Illiteracy: free, Life Exp: free, Murder: free, HS Grad: free, Frost: free}
orient: {1: Income}     # with no directions declared, this says which end is the good one
method: variance_weighted
component_scores: unit
