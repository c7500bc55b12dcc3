# Writes copies.csv, and answers.csv with R's estimate and standard error in each copy.
# Run it in this folder: Rscript answers.R. The tests read the two files, and need no R.
suppressMessages({library(survey); library(survival); library(MASS); library(nnet); library(quantreg)})
set.seed(1)
grades <- c("poor", "fair", "good")
copies <- do.call(rbind, lapply(1:2, function(copy, n = 240) {
  psu <- rep(1:12, each = n / 12)
  x <- round(rnorm(n) + rnorm(12)[psu] / 2, 2)
  g <- sample(c("a", "b", "c"), n, TRUE)
  risk <- x / 2 + (g == "b") / 2
  data.frame(
    copy, x, g, stratum = (psu - 1) %/% 3, psu = (psu - 1) %% 3, w = sample(1:9, n, TRUE),
    y = ifelse(runif(n) < 0.05, NA, round(risk + rnorm(n) + rnorm(12)[psu] / 2, 3)),
    ill = rbinom(n, 1, plogis(risk)), count = rnbinom(n, 2, mu = 2 * exp(risk)),
    time = ceiling(10 * rexp(n, exp(risk))), health = grades[findInterval(risk + rlogis(n), c(-1, 1)) + 1]
  )
}))
write.csv(copies, "copies.csv", row.names = FALSE, quote = FALSE, na = "")

rows <- function(case, estimate, covariance, df = Inf) {
  data.frame(case, estimate = as.vector(estimate), std_error = sqrt(diag(as.matrix(covariance))), df)
}
model <- function(case, fit, df = Inf) rows(case, coef(fit), vcov(fit), df)
# The delta method, with the gradient by central differences.
delta <- function(case, f, b, covariance, df = Inf) {
  steps <- diag(1e-5, length(b))
  gradient <- matrix(apply(steps, 1, function(h) (f(b + h) - f(b - h)) / 2e-5), ncol = length(b))
  rows(case, f(b), gradient %*% covariance %*% t(gradient), df)
}

answers <- function(d) {
  d$g <- factor(d$g)
  d$health <- factor(d$health, grades)
  design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
  df <- degf(design)
  known <- subset(design, !is.na(y))
  cox <- coxph(Surv(time, ill) ~ x + g, d)
  ordinal <- polr(health ~ x + g, d, Hess = TRUE, control = list(reltol = 1e-14))
  nominal <- multinom(health ~ x + g, d, trace = FALSE, reltol = 1e-14)
  quartile <- summary(rq(y ~ x + g, 0.25, d), se = "nid", covariance = TRUE)
  logit <- svyglm(ill ~ x * g, design, family = quasibinomial)
  domain <- subset(known, g == "b" & x >= 0.5)
  by_g <- svyby(~y, ~g, known, svymean, covmat = TRUE)
  shares <- svyby(~health, ~ill, design, svymean, covmat = TRUE)
  by_group <- as.vector(t(matrix(1:6, 2)))
  at <- function(..., formula = ~ x * g) model.matrix(formula, modifyList(d, list(...)))
  level <- function(g) factor(g, levels(d$g))
  risk <- function(b, ...) weighted.mean(plogis(at(...) %*% b), d$w)
  effects <- function(b) c(
    (risk(b, x = d$x + 1e-3) - risk(b, x = d$x - 1e-3)) / 2e-3,
    risk(b, g = level("b")) - risk(b, g = level("a")),
    risk(b, g = level("c")) - risk(b, g = level("a"))
  )
  new <- predict(logit, data.frame(x = c(0, 1), g = level(c("a", "c"))), type = "response", vcov = TRUE)
  slopes_and_cuts <- c(coef(ordinal), ordinal$zeta)
  grade_shares <- function(b) diff(c(0, plogis(b[4:5] - b[1] - b[2]), 1))
  softmax <- function(b, shift) {
    odds <- exp(cbind(0, at(x = d$x + shift, formula = ~ x + g) %*% matrix(b, 4)))
    colMeans(odds / rowSums(odds))
  }
  share_slopes <- function(b) (softmax(b, 1e-3) - softmax(b, -1e-3)) / 2e-3
  cbind(copy = d$copy[1], rbind(
    model("cox", cox),
    model("negative binomial", glm.nb(count ~ x + g, d)),
    rows("ordinal", slopes_and_cuts, vcov(ordinal)),
    rows("multinomial", t(coef(nominal)), vcov(nominal)),
    rows("quantile", quartile$coefficients[, 1], quartile$cov),
    model("survey logistic", logit, df),
    model("survey domain", svyglm(y ~ x, subset(design, g == "b")), df),
    model("survey mean", svymean(~y, known), df),
    model("weighted mean", svymean(~x, svydesign(~1, weights = ~w, data = d))),
    model("domain mean", svymean(~y, domain), degf(domain)),
    model("survey means", by_g, df),
    rows("survey proportions", coef(shares)[by_group], vcov(shares)[by_group, by_group], df),
    model("contrast of means", svycontrast(by_g, c(0, 1, -1)), df),
    delta("contrast", function(b) c(b[2] - b[3], 10 * b[1]), coef(cox), vcov(cox)),
    model("prediction", new, df),
    delta("margins", effects, coef(logit), vcov(logit), df),
    delta("ordinal prediction", grade_shares, slopes_and_cuts, vcov(ordinal)),
    delta("multinomial margins", share_slopes, as.vector(t(coef(nominal))), vcov(nominal))
  ))
}
found <- do.call(rbind, lapply(split(copies, copies$copy), answers))
found[3:4] <- signif(found[3:4], 8)
write.csv(found, "answers.csv", row.names = FALSE, quote = FALSE)
