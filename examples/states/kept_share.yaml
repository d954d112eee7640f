# 主成分综合评价 as SPSSAU prints it: the weights of the kept components sum to 1.
name: kept_share
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: free, Illiteracy: free, Life Exp: free, Murder: free, HS Grad: free, Frost: free}
orient: {1: Income}     # with no directions declared, this says which end is the good one
method: variance_weighted
divide_by_kept_share: true
