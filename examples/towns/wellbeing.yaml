# An official-style index: per-head figures, nested pillars and given weights. towns.csv is made up.
name: wellbeing
title: Well-being of 30 towns
source: {database: towns.duckdb, table: towns}
entity: town
period: year
indicators:
  income: {label: Household income, unit: euros a year, weight: 2}
  firms: {label: Firms, per: population, winsorize: auto}
  unemployment: {direction: lower, label: Unemployment, unit: "%"}
  life_expectancy: {label: Life expectancy, unit: years, weight: 2}
  doctors: {label: Doctors, per: population}
  graduates: {label: Graduates, unit: "% of adults"}
missing: mean
fill_by: region
min_observed: 0.8
normalize: minmax
method: given_weights
pillars:
  Economy: [income, firms, unemployment]
  People: {Health: [life_expectancy, doctors], Education: [graduates]}
pillar_weights: {Economy: 2, People: 3, Health: 2, Education: 1}
grades: 4
