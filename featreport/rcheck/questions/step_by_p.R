# R has no such search, so it is made again by refitting every neighbour at each step.
check_step_by_p <- function(request) {
  fit <- refit(request$model)
  data <- environment(formula(fit))$data
  upper <- eval(tree(request$upper))
  lower <- labels(terms(eval(tree(request$lower))))
  full <- if (request$overdispersed == 1) update(fit, upper)
  measured <- function(scope, adding) {
    if (!length(scope)) return(NULL)
    others <- lapply(scope, function(term) update(fit, paste("~ .", if (adding) "+" else "-", term)))
    p <- sapply(others, function(other) {
      pair <- if (adding) list(fit, other) else list(other, fit)
      df <- df_left(pair[[1]]) - df_left(pair[[2]])
      fall <- max(deviance(pair[[1]]) - deviance(pair[[2]]), 0)
      if (df == 0) return(if (adding) NA else 0)
      if (request$test == "Wald") {
        need("lmtest")
        test <- if (inherits(fit, "glm")) "Chisq" else "F"
        covariance <- robust_vcov(request$model, pair[[2]])
        statistic <- lmtest::waldtest(pair[[2]], pair[[1]], vcov = covariance, test = test)[2, test]
        if (test == "Chisq") return(pchisq(statistic, df, lower.tail = FALSE, log.p = TRUE))
        return(pf(statistic, df, df.residual(pair[[2]]), lower.tail = FALSE, log.p = TRUE))
      }
      if (!is.null(full)) {
        scale <- pearson(full) / df_left(full)
        return(pf(fall / df / scale, df, df_left(full), lower.tail = FALSE, log.p = TRUE))
      }
      if (request$test == "LRT") {
        if (inherits(fit, "negbin")) fall <- 2 * as.numeric(logLik(pair[[2]]) - logLik(pair[[1]]))
        return(pchisq(fall, df, lower.tail = FALSE, log.p = TRUE))
      }
      left <- df.residual(pair[[2]])
      pf(fall / df / (deviance(pair[[2]]) / left), df, left, lower.tail = FALSE, log.p = TRUE)
    })
    if (all(is.na(p))) return(NULL)
    at <- if (adding) which.min(signif(p, 9)) else length(p) + 1 - which.max(rev(signif(p, 9)))
    list(fit = others[[at]], p = exp(p[at]))
  }
  p_values <- numeric()
  df <- df_left(fit)
  while (length(p_values) < request$steps) {
    move <- if (request$direction != "forward") measured(setdiff(drop.scope(fit), lower), FALSE)
    if (is.null(move) || move$p <= request$p_remove) {
      move <- if (request$direction != "backward") measured(add.scope(fit, upper), TRUE)
      if (is.null(move) || move$p >= request$p_enter) break
    }
    fit <- move$fit
    p_values <- c(p_values, move$p)
    df <- c(df, df_left(fit))
  }
  c(each("df_residual", df, paste("step", seq_along(df) - 1)),
    each("p_value", p_values, sprintf("step %d", seq_along(p_values))))
}
