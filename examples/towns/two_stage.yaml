# The first component within each pillar, and equal weights between them. Gaps are interpolated.
name: two_stage
source: {database: towns.duckdb, table: towns}
entity: town
period: year
indicators:
  income: higher
  firms: {per: population, transform: log}
  unemployment: lower
  life_expectancy: higher
  doctors: {per: population}
  graduates: higher
missing: interpolate
pillars: {economy: [income, firms, unemployment], people: [life_expectancy, doctors, graduates]}
levels: [first_component, equal_weights]
