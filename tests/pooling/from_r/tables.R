# Writes tables.csv: Table 1, two-way tables, survival curves and a Gini coefficient from the
# packages survey (4.5) and survival, on the weighted rows of replicates.R and on each copy.
# Run it in this folder: Rscript tables.R.
suppressMessages({library(survey); library(survival)})
d <- read.csv("copies.csv")
d$health <- factor(d$health, c("poor", "fair", "good"))
i <- seq_len(nrow(d))
weight <- 0.2 + i %% 7 / 10
replicates <- weight * (1 + 0.004 * sin(outer(i^2, 1:80)))
times <- c(2, 5, 10)
rows <- function(case, fit, estimate = coef(fit), error = SE(fit), lower = NA, upper = NA) {
  data.frame(case, estimate = as.vector(estimate), std_error = as.vector(unlist(error)), lower, upper)
}
gini <- function(w, data) sum(outer(w, w) * abs(outer(data$time, data$time, "-"))) / (2 * sum(w) * sum(w * data$time))
curves <- function(w, data) unlist(lapply(c("a", "b", "c"), function(arm) {
  km <- svykm(Surv(time, ill) ~ 1, subset(svydesign(~1, weights = w, data = data), g == arm))
  stepfun(km$time, c(1, km$surv))(times)
}))
tabled <- function(name, design) rbind(
  rows(paste(name, "means"), svyby(~y, ~g, design, svymean, na.rm = TRUE)),
  rows(paste(name, "missing"), svyby(~as.numeric(is.na(y)), ~g, design, svymean)),
  rows(paste(name, "shares"), svyby(~health, ~g, design, svymean)),
  rows(paste(name, "cells"), svymean(~interaction(g, health), design)),
  with(svychisq(~health + g, design, statistic = "adjWald"), rows(paste(name, "test"), NULL, c(statistic, p.value), NA))
)
found <- NULL
for (name in c("plain", "survey")) {
  own <- if (name == "survey") d$w else 1
  design <- svrepdesign(
    data = d, weights = weight * own, repweights = replicates * own, combined.weights = TRUE,
    type = "other", scale = 5000, rscales = 1, mse = TRUE, degf = 79
  )
  first <- cbind(d, own)[d$copy == 1, ]
  fit <- survfit(Surv(time, ill) ~ g, first, weights = own, robust = name == "survey", conf.type = "log-log")
  found <- rbind(
    found, tabled(name, design), tabled(paste(name, "copy"), svydesign(~1, weights = ~own, data = first)),
    rows(paste(name, "curves"), withReplicates(design, curves)),
    rows(paste(name, "gini"), withReplicates(design, gini)),
    with(summary(fit, times), rows(paste(name, "copy curves"), NULL, surv, std.err, lower, upper))
  )
}
found[-1] <- signif(found[-1], 8)
write.csv(found, "tables.csv", row.names = FALSE, quote = FALSE, na = "")
