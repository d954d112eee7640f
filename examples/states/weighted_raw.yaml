# 主成分综合评价: the kept components' scores, each times its share of the variance.
name: weighted_raw
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: free, Illiteracy: free, Life Exp: free, Murder: free, HS Grad: free, Frost: free}
orient: {1: Income}     # with no directions declared, this says which end is the good one
method: variance_weighted
