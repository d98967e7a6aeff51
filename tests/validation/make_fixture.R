# Writes from_r.json: Rscript tests/validation/make_fixture.R
suppressMessages({ library(survival); library(pROC); library(sandwich); library(metafor) })
set.seed(1)
z <- qnorm(0.975)
wilson <- function(hits, size) c(hits / size, prop.test(hits, size, correct = FALSE)$conf.int)
robust_se <- function(fit, ...) sqrt(diag(vcovCL(fit, type = "HC0", cadjust = FALSE, ...)))

# Classes, with tied probabilities. In `patient`, every two samples in turn are one patient's.
n <- 120
signal <- rnorm(n)
case <- runif(n) < plogis(1.5 * signal - 0.7)
p <- pmin(pmax(round(plogis(2 * signal - 0.5), 2), 0.01), 0.99)
other <- pmin(pmax(round(plogis(signal + rnorm(n) - 0.5), 2), 0.01), 0.99)
patient <- (seq_len(n) + 1) %/% 2
call <- p > 0.4
curve <- roc(case, p, quiet = TRUE, direction = "<")
paired <- roc.test(curve, roc(case, other, quiet = TRUE, direction = "<"), method = "delong")
slope <- glm(case ~ qlogis(p), family = binomial, epsilon = 1e-14)
ratio <- glm(case ~ offset(log(p)), family = poisson, epsilon = 1e-14)
point <- coords(curve, c(0.195, 0.395), ret = c("sensitivity", "specificity"))
classes <- list(
  case = case, p = p, other = other, patient = patient,
  auc = as.numeric(auc(curve)), auc_variance = var(curve),
  auc_gain = c(-diff(unname(paired$estimate)), as.numeric(paired$conf.int)),
  accuracy = wilson(sum(call == case), n),
  sensitivity = wilson(sum(call & case), sum(case)),
  specificity = wilson(sum(!call & !case), sum(!case)),
  ppv = wilson(sum(call & case), sum(call)),
  npv = wilson(sum(!call & !case), sum(!call)),
  brier = mean((p - case)^2),
  slope = unname(coef(slope)[2]), slope_se = unname(robust_se(slope)[2]),
  slope_se_by_patient = unname(robust_se(slope, cluster = patient)[2]),
  ratio = exp(unname(coef(ratio)) + c(0, -z, z) * unname(robust_se(ratio))),
  ratio_by_patient = exp(unname(coef(ratio)) + c(0, -z, z) * unname(robust_se(ratio, cluster = patient))),
  sensitivity_from_20_and_40 = point$sensitivity, specificity_from_20_and_40 = point$specificity
)

# A number.
predicted <- round(rnorm(n, 10, 2), 2)
observed <- round(1 + 0.85 * predicted + rt(n, 6), 2)
line <- lm(observed ~ predicted)
number <- list(
  predicted = predicted, observed = observed,
  slope = unname(coef(line)[2]), slope_se = unname(robust_se(line)[2]),
  mean_error = c(mean(observed - predicted), t.test(observed - predicted)$conf.int)
)

# Survival, with tied times and tied risks.
risk <- round(rnorm(n), 1)
other_risk <- round(risk + rnorm(n), 1)
death <- ceiling(rexp(n, exp(0.8 * risk)) * 6)
end <- ceiling(runif(n, 0, 14))
time <- pmin(death, end)
event <- death <= end
y <- Surv(time, event)
ours <- concordance(y ~ risk, reverse = TRUE)
theirs <- concordance(y ~ other_risk, reverse = TRUE)
both <- concordance(coxph(y ~ risk), coxph(y ~ other_risk))
cox <- coxph(y ~ risk, robust = TRUE)
by_horizon <- function(curve) {
  at <- summary(curve, times = 5)
  1 - c(at$surv, at$upper, at$lower)
}
group <- floor((rank(risk) - 0.5) * 3 / n)
high <- coxph(y ~ I(group == 2), subset = group != 1, robust = TRUE)
treated <- risk > 0
share_of_treated <- by_horizon(survfit(y[treated] ~ 1))[1]
survival <- list(
  time = time, event = event, risk = risk, other_risk = other_risk, patient = patient,
  concordance = ours$concordance, concordance_variance = ours$var,
  concordance_variance_by_patient = concordance(y ~ risk, reverse = TRUE, cluster = patient)$var,
  gain = ours$concordance - theirs$concordance,
  gain_variance = drop(c(1, -1) %*% vcov(both) %*% c(1, -1)),
  slope = unname(coef(cox)), slope_se = sqrt(drop(vcov(cox))),
  event_by_5 = by_horizon(survfit(y ~ 1, conf.type = "log-log")),
  event_by_5_by_patient = by_horizon(survfit(y ~ 1, conf.type = "log-log", cluster = patient, robust = TRUE)),
  median_follow_up = unname(quantile(survfit(Surv(time, !event) ~ 1), 0.5, conf.int = FALSE)),
  at_risk_at_4 = summary(survfit(y ~ group), times = 4)$n.risk,
  log_rank = survdiff(y ~ group)$pvalue,
  log_hazard_ratio = unname(coef(high)), log_hazard_ratio_se = sqrt(drop(vcov(high))),
  net_benefit_at_30 = mean(treated) * (share_of_treated - (1 - share_of_treated) * 0.3 / 0.7)
)

# The spread between centres.
scores <- c(0.71, 0.84, 0.77, 0.92, 0.66, 0.80)
variances <- c(0.05, 0.03, 0.04, 0.035, 0.06, 0.02)^2
pooled <- rma(scores, variances, method = "PM", control = list(tol = 1e-12))
tau <- confint(pooled, control = list(tol = 1e-12))$random["tau", ]
spread <- list(scores = scores, variances = variances, sd = unname(tau))

packages <- c("survival", "pROC", "sandwich", "metafor")
jsonlite::write_json(
  list(
    versions = sapply(packages, function(it) as.character(packageVersion(it)), simplify = FALSE),
    classes = classes, number = number, survival = survival, spread = spread
  ),
  "tests/validation/from_r.json", digits = NA, auto_unbox = TRUE
)
