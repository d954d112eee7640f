# Built like the Human Development Index: fixed goalposts, and a geometric mean of three pillars.
name: development
source: {database: states.duckdb, table: states}
entity: state
indicators:
  Life Exp: {goalposts: [60, 80]}
  HS Grad: {goalposts: [0, 100]}
  Illiteracy: {direction: lower, goalposts: [0, 10]}
  Income: {transform: log, goalposts: [1000, 10000]}
normalize: goalposts
method: equal_weights
pillars: {health: [Life Exp], education: [HS Grad, Illiteracy], income: [Income]}
levels: [{aggregate: mean}, {aggregate: geometric}]
