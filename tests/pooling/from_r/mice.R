# Writes mice.csv: Reiter's rule as the package mice applies it (van Buuren and Groothuis-Oudshoorn,
# 2011; version 3.19.0), to four copies that are the halves of those in copies.csv.
# Run it in this folder: Rscript mice.R.
suppressMessages(library(mice))
rows <- read.csv("copies.csv")
copies <- split(rows, rep(1:4, each = 120))
pooled <- function(formula, family) {
  fits <- lapply(copies, function(d) glm(as.formula(formula), family, d, control = list(epsilon = 1e-14)))
  if (family == "gaussian") fits <- lapply(copies, function(d) lm(as.formula(formula), d))
  found <- summary(pool.syn(fits, rule = "reiter2003"), type = "all", conf.int = TRUE)
  with(found, data.frame(
    formula, family, estimate, ubar, b, variance = t, df, lower = conf.low, upper = conf.high, p_value = p.value
  ))
}
found <- rbind(pooled("y ~ x + g", "gaussian"), pooled("ill ~ x * g", "binomial"), pooled("count ~ x", "poisson"))
found[-(1:2)] <- signif(found[-(1:2)], 9)
write.csv(found, "mice.csv", row.names = FALSE, quote = FALSE)
