# Writes survival.json: Rscript tests/outcomes/make_fixture.R
library(survival)
set.seed(1)
n <- 60
risk <- round(rnorm(n), 1)
death <- round(rexp(n, exp(0.7 * risk)) * 5)
end <- round(runif(n, 0, 12))
time <- pmin(death, end)
event <- death <= end
fit <- coxph(Surv(time, event) ~ risk)
jsonlite::write_json(
  list(
    version = as.character(packageVersion("survival")),
    time = time, event = event, risk = risk,
    concordance = concordance(Surv(time, event) ~ risk, reverse = TRUE)$concordance,
    slope = unname(coef(fit)),
    slope_variance = sum(residuals(fit, "dfbeta")^2),
    free_at_4 = summary(survfit(Surv(time, event) ~ 1), times = 4)$surv,
    weights_at_4 = unname(rttright(Surv(pmin(time, 4.5), event | time > 4.5) ~ 1))
  ),
  "tests/outcomes/survival.json", digits = NA, auto_unbox = TRUE
)
