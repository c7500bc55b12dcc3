# Makes table.csv and R's answers on it, answers.csv. Run it in this folder: Rscript answers.R
# R 4.2.2, with survival 3.5-3, quantreg 5.94, nnet 7.3-18, MASS 7.3-58.2 and survey 4.1-1.
suppressPackageStartupMessages({
  library(survival); library(quantreg); library(nnet); library(MASS); library(survey)
})

set.seed(1)
n <- 501
stratum <- sample(8, n, TRUE)
psu <- sample(4, n, TRUE)  # the same ids in every stratum
shared <- rnorm(32, sd = 0.4)[4 * stratum + psu - 4]
x <- round(rnorm(n) + shared, 3)
g <- sample(c("a", "b", "c"), n, TRUE)
eta <- 0.6 * x + 0.5 * (g == "b") - 0.4 * (g == "c") + shared
years <- round(runif(n, 0.5, 3), 2)
end <- rexp(n, exp(eta))
lost <- rexp(n, 0.4)
d <- data.frame(
  stratum, psu, x, g, years,
  w = round(exp(rnorm(n, 4, 0.6)), 1),
  side = ifelse(psu == 1 & stratum < 4, "west", sample(c("east", "west"), n, TRUE)),
  gappy = ifelse(runif(n) < 0.1 | (stratum == 5 & psu == 2), NA, round(rnorm(n), 3)),
  y = round(eta + rnorm(n) * (1 + 0.3 * abs(x)), 4),
  ill = rbinom(n, 1, plogis(eta)),
  visits = rnbinom(n, size = 1.5, mu = years * exp(eta)),
  time = round(pmin(end, lost), 6),
  month = ceiling(4 * pmin(end, lost)),  # heavily tied
  died = as.integer(end < lost),
  health = cut(eta + rlogis(n), c(-Inf, -1, 0.3, 1.5, Inf), c("poor", "fair", "good", "best")),
  day = as.Date("2020-01-01") + round(200 * (eta + rnorm(n)))
)
write.csv(d, "table.csv", row.names = FALSE, quote = FALSE, na = "")

answers <- NULL
keep <- function(case, estimate, variance, df = Inf) {
  error <- sqrt(if (is.matrix(variance)) diag(variance) else variance)
  answers <<- rbind(answers, data.frame(
    case, term = names(estimate), estimate = signif(unname(estimate), 10),
    error = signif(unname(error[seq_along(estimate)]), 10), df
  ))
}
model <- function(case, fit, df = Inf) keep(case, coef(fit), vcov(fit), df)

model("cox", coxph(Surv(time, died) ~ x + g, d))
model("cox, ties", coxph(Surv(month, died) ~ x * g, d))
model("cox, strata", coxph(Surv(month, died) ~ x + strata(g, side), d))
model("cox, offset", coxph(Surv(month, died) ~ x + offset(log(years)), d))
model("cox, uncensored", coxph(Surv(month) ~ x, d))
model("cox, robust", coxph(Surv(month, died) ~ x + strata(g), d, robust = TRUE))
model("cox, weights", coxph(Surv(month, died) ~ x + g, d, weights = w, robust = TRUE))

for (tau in c(0.5, 0.9)) {
  fit <- rq(y ~ x + g, tau, d)
  keep(paste("quantile", tau), coef(fit), summary(fit, se = "nid", covariance = TRUE)$cov)
}
fit <- rq(y ~ 1, 0.25, d)
keep("quantile, plain", coef(fit), summary(fit, se = "nid", covariance = TRUE)$cov)
fit <- rq(y ~ x + g, 0.5, d, weights = w)
keep("quantile, weights", coef(fit), rep(NA, 4))

fit <- multinom(health ~ x + g, d, reltol = 1e-15, maxit = 1000, trace = FALSE)
keep("multinomial", setNames(c(t(coef(fit))), rownames(vcov(fit))), vcov(fit))

tight <- list(reltol = 1e-15, maxit = 1000)
fit <- polr(health ~ x + g, d, Hess = TRUE, control = tight)
keep("ordinal", c(coef(fit), fit$zeta), vcov(fit))
fit <- polr(health ~ x + offset(log(years)), d, Hess = TRUE, control = tight)
keep("ordinal, offset", c(coef(fit), fit$zeta), vcov(fit))

exact <- glm.control(1e-13, 100)
fit <- glm.nb(visits ~ x + g + offset(log(years)), d, control = exact)
model("negative binomial", fit)
keep("theta", c(theta = fit$theta), NA)
model("date", lm(y ~ day, d))
model("date outcome", lm(as.numeric(day) ~ x, d))

design <- svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
surveyed <- function(case, fit) model(case, fit, degf(fit$survey.design))
surveyed("survey", svyglm(y ~ x + g, design))
surveyed("survey, binomial", svyglm(ill ~ x + g, design, family = quasibinomial, control = exact))
surveyed("survey, poisson", svyglm(
  visits ~ x + offset(log(years)), design, family = quasipoisson, control = exact
))
surveyed("survey, domain", svyglm(y ~ x, subset(design, side == "east")))
surveyed("survey, missing", svyglm(y ~ x + gappy, design))
surveyed("survey, strata", svyglm(y ~ x, svydesign(~1, strata = ~stratum, weights = ~w, data = d)))
surveyed("survey, clusters", svyglm(y ~ x, svydesign(~stratum, weights = ~1, data = d)))
model("survey, cox", svycoxph(Surv(month, died) ~ x + g, design), degf(design))
model("survey, ordinal", svyolr(health ~ x + g, design, control = tight), degf(design))
model("survey, mean", svymean(~y, design), degf(design))

write.csv(answers, "answers.csv", row.names = FALSE, na = "")
