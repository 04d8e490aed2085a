# R's side of the checks of robust covariances, hypotheses, means and slopes.

is_negbin <- function(model) identical(tree(model$call)[[1]], quote(glm.nb))

# glm.nb's own stopping rule leaves theta with few digits.
settled <- function(model) {
  if (!is_negbin(model)) return(refit(model))
  fit <- refit(model, control = glm.control(1e-10, 200))
  own <- eval(tree(model$call)$control) # for car's refits, which hold theta
  fit$control <- if (is.null(own)) glm.control() else own
  fit
}

# The robust covariance that the model asks for, or NULL.
robust_vcov <- function(model, fit) {
  if (is.null(model$vcov)) return(NULL)
  need("sandwich")
  eval(tree(model$vcov), list(fit = fit), environment(formula(fit)))
}

check_robust <- function(request) {
  need("lmtest")
  values <- if (is_negbin(request$model)) check_maximum(request) else check_fit(request)
  fit <- settled(request$model)
  covariance <- robust_vcov(request$model, fit)
  tests <- lmtest::coeftest(fit, covariance)
  kept <- !is.na(coef(fit))
  if (nrow(tests) > sum(kept)) tests <- tests[kept, , drop = FALSE]
  # We give no standard error for a variance of zero. R's must then be rounding error too.
  is_zero <- seq_len(nrow(tests)) %in% request$zero & abs(diag(covariance)) <= 1e-8 * diag(vcov(fit, complete = FALSE))
  tests[is_zero, 2:4] <- NA
  for (j in 2:4) {
    quantity <- c("estimate", "std_error", "statistic", "p_value")[j]
    values[startsWith(names(values), paste0(quantity, ": "))][kept] <- tests[, j]
  }
  if (!is.na(values["f_statistic"])) {
    slopes <- fit$assign[kept] > 0
    errors <- sqrt(abs(diag(covariance)))[slopes]
    z <- coef(fit)[kept][slopes] / errors
    correlation <- covariance[slopes, slopes, drop = FALSE] / outer(errors, errors)
    is_testable <- !any(is_zero[slopes]) && length(z) <= request$most_tested &&
      min(eigen(correlation, TRUE)$values) > 1e-11
    values["f_statistic"] <- if (is_testable) sum(z * solve(correlation, z)) / length(z) else NA
  }
  values
}

cells <- function(table, rows = seq_len(nrow(table)), columns = names(table)) {
  unlist(lapply(seq_along(columns), function(j) each(columns[j], table[[j]], rows)))
}

# A function's result for the fit, with any robust covariance under the name that it takes.
with_covariance <- function(f, fit, model, name, ...) {
  covariance <- robust_vcov(model, fit)
  given <- if (!is.null(covariance)) setNames(list(covariance), name)
  suppressMessages(do.call(f, c(list(fit, ...), given)))
}

rows_used <- function(fit, request) environment(formula(fit))$data[request$rows, , drop = FALSE]

# How much each row counts in an average, or NULL if each counts once.
row_weights <- function(fit, request) {
  if (is.null(request$counts)) return(request$weights)
  if (request$counts == "trials") rowSums(model.response(model.frame(fit))) else fit$prior.weights
}

check_anova <- function(request) {
  need("car")
  fit <- settled(request$model)
  test <- if (inherits(fit, "glm")) list(test.statistic = request$test)
  table <- do.call(with_covariance, c(list(car::Anova, fit, request$model, "vcov.", type = request$type), test))
  cells(table, ifelse(rownames(table) == "Residuals", "Residuals", seq_len(nrow(table))))
}

check_hypothesis <- function(request) {
  need("car")
  cells(with_covariance(car::linearHypothesis, settled(request$model), request$model, "vcov.",
                        hypothesis.matrix = matrix(request$rows, length(request$values)),
                        rhs = request$values, test = request$test, singular.ok = TRUE))
}

# The inverse of each step of a transformed response, with the range of values that the step gives.
inverses <- list(
  plus = list(quote(x - c)), times = list(quote(x / c)), power = list(quote(x^(1 / c)), 0, Inf),
  "odd power" = list(quote(x * (x^2)^((1 / c - 1) / 2))), log = list(quote(c^x)),
  log1p = list(quote(expm1(x))), exp = list(quote(log(x)), 0, Inf), expm1 = list(quote(log1p(x)), -1, Inf),
  asin = list(quote(sin(x)), -pi / 2, pi / 2), asinh = list(quote(sinh(x))), atanh = list(quote(tanh(x))),
  qlogis = list(quote(1 / (1 + exp(-x)))), qnorm = list(quote(pnorm(x)))
)

# The link and the steps as a transformation for emmeans, once they are seen to give the data back.
way_back <- function(fit, request) {
  undo <- function(x, slope = 1) {
    for (i in seq_along(request$steps)) {
      step <- inverses[[request$steps[i]]]
      given <- list(x = if (length(step) > 1) pmin(pmax(x, step[[2]]), step[[3]]) else x, c = request$constants[i])
      slope <- slope * eval(D(step[[1]], "x"), given)
      x <- eval(step[[1]], given)
    }
    list(value = x, slope = slope)
  }
  core <- eval(tree(request$core), environment(formula(fit))$data)[request$rows]
  found <- undo(as.numeric(model.response(model.frame(fit))))$value
  if (!isTRUE(all.equal(found, as.numeric(core), tolerance = 1e-6))) stop("the response is not turned back")
  link <- family(fit)
  list(linkinv = function(eta) undo(link$linkinv(eta))$value,
       mu.eta = function(eta) undo(link$linkinv(eta), link$mu.eta(eta))$slope, name = "response")
}

check_means <- function(request) {
  need("emmeans")
  emmeans::emm_options(rg.limit = 1e6)
  fit <- settled(request$model)
  data <- rows_used(fit, request)
  at <- setNames(request$at, request$at_names)
  for (name in names(at)) if (is.logical(data[[name]])) at[[name]] <- as.logical(at[[name]])
  counts <- row_weights(fit, request)
  for (name in request$held) at[[name]] <- weighted.mean(data[[name]], counts, na.rm = TRUE)
  grid <- with_covariance(emmeans::ref_grid, fit, request$model, "vcov.", at = at, data = data,
                          nesting = NULL, type = request$type)
  if (!is.null(counts) && !is.null(given <- model.frame(fit)[["(offset)"]])) {
    grid@grid$.offset. <- grid@grid$.offset. + weighted.mean(given, counts) - mean(given)
  }
  # emmeans takes any function of the response for a transformation to undo, even factor().
  if (!request$is_transformed) grid@misc[[if (family(fit)$link == "identity") "tran" else "tran2"]] <- NULL
  back <- if (!is.null(request$steps)) way_back(fit, request)
  if (!is.null(back)) {
    grid@misc[c("tran", "tran2", "tran.mult", "tran.offset")] <- NULL
    if (is.null(request$adjust)) grid@misc$tran <- back
  }
  means <- suppressMessages(emmeans::emmeans(grid, request$specs, by = request$by))
  if (is.null(request$adjust)) {
    table <- as.data.frame(summary(means, level = request$level))
    return(cells(table[ncol(table) - 4:0],
                 columns = c("estimate", "std_error", "df", "conf_low", "conf_high")))
  }
  table <- as.data.frame(summary(pairs(means, adjust = request$adjust)))
  table <- table[c(2:3 + length(request$by), ncol(table) - 1:0)]
  if (!is.null(request$ratios)) {
    rate <- if (request$ratios == "ratio") log(back$linkinv(1) / back$linkinv(0)) else 1
    table[[1]] <- exp(rate * table[[1]])
    table[[2]] <- abs(rate) * table[[1]] * table[[2]]
  }
  cells(table, columns = c("estimate", "std_error", "statistic", "p_value"))
}

slope_columns <- c("estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high")

check_slopes <- function(request) {
  need("marginaleffects")
  fit <- settled(request$model)
  data <- rows_used(fit, request)
  fit$call$data <- environment(formula(fit))$data # which the package would look up by its name
  weights <- row_weights(fit, request)
  # Its default step and gradient can leave only three or four digits.
  table <- do.call(rbind, lapply(request$variables, function(name) {
    step <- if (is.numeric(data[[name]])) 1e-6 * diff(range(data[[name]], na.rm = TRUE))
    as.data.frame(with_covariance(
      marginaleffects::avg_slopes, fit, request$model, "vcov", newdata = data, variables = name,
      wts = if (is.null(weights)) FALSE else unname(weights),
      conf_level = request$level, eps = step, numderiv = list("richardson", d = 0.01)
    ))[c("term", "contrast", slope_columns)]
  }))
  cells(table[slope_columns], paste(table$term, table$contrast), chartr(".", "_", slope_columns))
}
