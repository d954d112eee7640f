# Writes composites.json, which the tests compare with. Run it from this folder:
#   Rscript composites.R
# It needs psych and jsonlite. The ratings are cuts of the states' figures, with some gaps.
library(psych)

states <- read.csv("../../eigenindex/cli/starter/state_x77.csv", check.names = FALSE)
columns <- c("Income", "Illiteracy", "Life Exp", "Murder", "HS Grad", "Frost")
x <- sweep(as.matrix(states[columns]), 2, c(1, -1, 1, -1, 1, 1), "*")
one <- factanal(x, 1, scores = "regression", control = list(opt = list(factr = 10)))
bound <- factanal(x[, c(1, 5, 6)], 1)

ratings <- data.frame(
  income = findInterval(states$Income, c(4000, 4500, 5000)) + 1,
  literate = findInterval(-states$Illiteracy, c(-1.5, -0.75)) + 1,
  schooled = findInterval(states$`HS Grad`, c(45, 52, 56, 60)) + 1,
  large = as.numeric(states$Area > 60000),
  cold = as.numeric(states$Frost > 100),
  life = states$`Life Exp`,
  people = -log(states$Population)
)
mixed <- mixedCor(ratings, c = 6:7, p = 1:3, d = 4:5, smooth = FALSE)$rho
even <- data.frame(pmin(as.matrix(ratings[1:3]), 3))
gappy <- ratings[1:3]
gappy[cbind(c(3, 11, 26, 40), c(1, 2, 3, 1))] <- NA

jsonlite::write_json(
  list(
    factor = list(
      loadings = as.vector(one$loadings), uniquenesses = unname(one$uniquenesses),
      scores = as.vector(one$scores), at_bound = unname(bound$uniquenesses)
    ),
    alpha = alpha(x, warnings = FALSE)$total$std.alpha,
    ratings = ratings,
    mixed = unname(mixed),
    mixed_loadings = as.vector(principal(mixed, 1)$loadings),
    even = unname(polychoric(even, smooth = FALSE)$rho),
    gappy = unname(polychoric(gappy, smooth = FALSE)$rho)
  ),
  "composites.json", digits = NA, auto_unbox = TRUE, dataframe = "columns"
)
