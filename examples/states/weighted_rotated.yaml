# 因子分析综合得分: the same after varimax, with the rotated shares.
name: weighted_rotated
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: free, Illiteracy: free, Life Exp: free, Murder: free, HS Grad: free, Frost: free}
orient: {1: Life Exp}     # with no directions declared, this says which end is the good one
method: variance_weighted
rotation: varimax
