# A deprivation index with mean 1000 and standard deviation 100. Rank 1 is the most deprived.
name: deprivation
source: {database: states.duckdb, table: states}
entity: state
indicators: {Income: lower, Illiteracy: higher, Life Exp: lower, Murder: higher, HS Grad: lower}
high_score: bad
score_scale: {mean: 1000, sd: 100}
grades: {quantiles: 5, weight: Population, labels: [very high, high, middle, low, very low]}
