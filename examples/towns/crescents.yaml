# Two interlocking crescents, which k-means would cut across. The query draws them.
name: crescents
source:
  database: towns.duckdb
  query: |
    SELECT id, side * (cos(id * pi() / 600) - 0.5) + 0.08 * sin(id * 37) AS x,
      side * (sin(id * pi() / 600) - 0.25) + 0.08 * cos(id * 91) AS y
    FROM (SELECT range AS id, 1 - 2 * (range % 2) AS side FROM range(600))
entity: id
indicators: {x: free, y: free}
components: 2
clusters: grid
