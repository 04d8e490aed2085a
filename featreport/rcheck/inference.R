# R's side of the checks of robust covariances, hypotheses, means and slopes.

# The robust covariance that the model asks for, or NULL.
robust_vcov <- function(model, fit) {
  if (is.null(model$vcov)) return(NULL)
  need("sandwich")
  eval(tree(model$vcov), list(fit = fit), environment(formula(fit)))
}

check_robust <- function(request) {
  need("lmtest")
  values <- check_fit(request)
  fit <- refit(request$model)
  covariance <- robust_vcov(request$model, fit)
  tests <- lmtest::coeftest(fit, covariance)
  kept <- !is.na(coef(fit))
  if (nrow(tests) > sum(kept)) tests <- tests[kept, , drop = FALSE]
  for (j in 2:4) {
    quantity <- c("estimate", "std_error", "statistic", "p_value")[j]
    values[startsWith(names(values), paste0(quantity, ": "))][kept] <- tests[, j]
  }
  if (!is.na(values["f_statistic"])) {
    slopes <- fit$assign[kept] > 0
    errors <- sqrt(abs(diag(covariance)))[slopes]
    z <- coef(fit)[kept][slopes] / errors
    correlation <- covariance[slopes, slopes, drop = FALSE] / outer(errors, errors)
    is_testable <- length(z) <= request$most_tested && min(eigen(correlation, TRUE)$values) > 1e-11
    values["f_statistic"] <- if (is_testable) sum(z * solve(correlation, z)) / length(z) else NA
  }
  values
}
