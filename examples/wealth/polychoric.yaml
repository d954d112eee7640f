# Assets as signs of an unseen, continuous wealth.
name: polychoric
source: {database: wealth.duckdb, table: households}
entity: household
indicators: [electricity, fridge, motorcycle]
missing: mean
matrix: polychoric
