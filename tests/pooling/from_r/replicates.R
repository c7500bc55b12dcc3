# Writes replicates.csv: what the package survey (Lumley, 2004; version 4.5) gives by refitting in
# every replicate, when the rows of copies.csv have made-up weights. test_weighted.py makes the same.
# Run it in this folder: Rscript replicates.R.
suppressMessages({library(survey); library(survival); library(MASS); library(nnet)})
d <- read.csv("copies.csv")
names(d)[names(d) == "g"] <- "arm" # svyglm fails on replicates if a column is called g
d$arm <- factor(d$arm)
d$health <- factor(d$health, c("poor", "fair", "good"))
i <- seq_len(nrow(d))
weight <- 0.2 + i %% 7 / 10
replicates <- weight * (1 + 0.004 * sin(outer(i^2, 1:80)))
designed <- function(own) svrepdesign(
  data = d, weights = weight * own, repweights = replicates * own, combined.weights = TRUE,
  type = "other", scale = 5000, rscales = 1, mse = TRUE
)
design <- designed(1)
tight <- list(epsilon = 1e-13)
rows <- function(case, fit, at = TRUE) {
  data.frame(case, estimate = as.vector(coef(fit))[at], std_error = sqrt(diag(as.matrix(vcov(fit))))[at])
}
refitted <- function(case, f) rows(case, withReplicates(design, function(w, data) f(cbind(data, v = w))))
logit <- svyglm(ill ~ x * arm, design, family = quasibinomial, control = tight)
effects <- function(t) {
  b <- coef(glm(ill ~ x * arm, quasibinomial, t, weights = v, control = tight))
  risk <- function(...) weighted.mean(plogis(model.matrix(~ x * arm, modifyList(t, list(...))) %*% b), t$v)
  level <- function(arm) factor(arm, levels(d$arm))
  c((risk(x = t$x + 1e-3) - risk(x = t$x - 1e-3)) / 2e-3, sapply(c("b", "c"), function(arm) risk(arm = level(arm))) - risk(arm = level("a")))
}
by_arm <- svyby(~y, ~arm, subset(design, !is.na(y)), svymean, covmat = TRUE)
test <- regTermTest(logit, ~ arm + x:arm)
found <- rbind(
  rows("linear", svyglm(y ~ x + arm, design)),
  rows("logistic", logit),
  rows("poisson", svyglm(count ~ x + arm, design, family = quasipoisson, control = tight)),
  rows("cox", svycoxph(Surv(time, ill) ~ x + arm, design)),
  refitted("negative binomial", function(t) coef(glm.nb(count ~ x + arm, t, weights = v, control = glm.control(1e-12, 100)))),
  refitted("ordinal", function(t) with(suppressWarnings(polr(health ~ x + arm, t, weights = v, control = list(reltol = 1e-15))), c(coefficients, zeta))),
  refitted("multinomial", function(t) as.vector(t(coef(multinom(health ~ x + arm, t, weights = v, trace = FALSE, reltol = 1e-15))))),
  rows("subgroup", svyglm(y ~ x, subset(design, arm == "b"))),
  rows("survey weights", svyglm(y ~ x + arm, designed(d$w))),
  rows("means", by_arm),
  rows("weighted mean", svymean(~x, designed(d$w))),
  rows("proportions", svyby(~health, ~ill, design, svymean, covmat = TRUE), as.vector(t(matrix(1:6, 2)))),
  rows("contrast of means", svycontrast(by_arm, c(0, 1, -1))),
  rows("contrast", svycontrast(logit, c(0, 0, 1, -1, 0, 0))),
  rows("prediction", predict(logit, data.frame(x = c(0, 1), arm = factor(c("a", "c"), levels(d$arm))), type = "response", vcov = TRUE)),
  refitted("margins", effects),
  data.frame(case = "Wald statistic", estimate = as.vector(test$Ftest), std_error = NA)
)
found[2:3] <- signif(found[2:3], 8)
write.csv(found, "replicates.csv", row.names = FALSE, quote = FALSE, na = "")
