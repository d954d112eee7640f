# Writes reference.json, which the tests compare with. Run it from this folder:
#   Rscript reference.R
# It needs psych, pls and jsonlite. Illiteracy and Murder are reversed before the analysis, so
# that psych's own sign rule is the one under test; prcomp has none, and gets ours.
library(psych)
suppressPackageStartupMessages(library(pls))

states <- read.csv("../../eigenindex/cli/starter/state_x77.csv", check.names = FALSE)
columns <- c("Income", "Illiteracy", "Life Exp", "Murder", "HS Grad", "Frost")
sign <- c(1, -1, 1, -1, 1, 1)
x <- as.matrix(states[columns])
reversed <- sweep(x, 2, sign, "*")
upward <- function(m) sweep(m, 2, sign(colSums(m)), "*")
plain <- function(m) unname(unclass(m)[, , drop = FALSE])

unrotated <- principal(reversed, nfactors = 3, rotate = "none")
rotated <- principal(reversed, nfactors = 3, rotate = "varimax", eps = 1e-14)
kmo <- KMO(cor(x))
sphericity <- cortest.bartlett(cor(x), n = nrow(x))

weights <- states$Population
weighted <- cov.wt(reversed, wt = weights, cor = TRUE, method = "ML")
weighted_eigen <- eigen(weighted$cor)
n <- nrow(x)
weighted_z <- scale(reversed, weighted$center, sqrt(diag(weighted$cov) * n / (n - 1)))

importance <- c(2, 1, 1, 0.5, 1, 1)
important <- prcomp(sweep(scale(reversed), 2, importance, "*"))

regression <- pcr(states$Area ~ x, ncomp = 3, scale = TRUE, validation = "LOO")
slopes <- drop(coef(regression, ncomp = 3)) / apply(x, 2, sd)

caps <- apply(log(x[, 1:5]), 2, function(column) {
  limits <- quantile(column, c(0.05, 0.95))
  pmin(pmax(column, limits[1]), limits[2])
})
capped <- prcomp(sweep(caps, 2, sign[1:5], "*"), scale. = TRUE)

jsonlite::write_json(list(
  versions = c(R.version.string, paste("psych", packageVersion("psych")),
               paste("pls", packageVersion("pls"))),
  kmo = kmo$MSA, kmo_each = unname(kmo$MSAi),
  sphericity = c(sphericity$chisq, sphericity$df, sphericity$p.value),
  loadings = plain(unrotated$loadings) * sign,
  communalities = unname(unrotated$communality),
  unit_scores = plain(unrotated$scores),
  rotated_loadings = plain(rotated$loadings) * sign,
  rotated_scores = plain(rotated$scores),
  rotated_variances = unname(colSums(rotated$loadings^2)),
  weighted_eigenvalues = weighted_eigen$values,
  weighted_scores = drop(weighted_z %*% upward(weighted_eigen$vectors)[, 1]),
  importance_scores = drop(sweep(scale(reversed), 2, importance, "*") %*% upward(important$rotation)[, 1]),
  capped_scores = drop(scale(sweep(caps, 2, sign[1:5], "*")) %*% upward(capped$rotation)[, 1]),
  regression_coefficients = unname(c(mean(states$Area) - sum(slopes * colMeans(x)), slopes)),
  regression_predicted = unname(drop(predict(regression, ncomp = 3))),
  regression_r_squared = drop(R2(regression, "train", ncomp = 3, intercept = FALSE)$val),
  regression_cv_rmse = drop(RMSEP(regression, "CV", ncomp = 3, intercept = FALSE)$val),
  supplementary = unname(drop(cor(states$Area, unrotated$scores)))
), "reference.json", digits = NA, auto_unbox = TRUE)
