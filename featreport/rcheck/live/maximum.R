# R's side of the checks of negative binomial and multinomial models.

attach_packages <- function(call) {
  packages <- c(glm.nb = "MASS", negative.binomial = "MASS", multinom = "nnet")
  functions <- setdiff(all.names(call), all.vars(call))
  for (package in packages[intersect(names(packages), functions)]) {
    need(package)
    library(package, character.only = TRUE)
  }
}

df_left <- function(fit) {
  if (!inherits(fit, "multinom")) return(df.residual(fit))
  sum(fit$weights > 0) * max(NCOL(fitted(fit)) - 1, 1) - fit$edf
}

pearson <- function(fit) {
  if (!inherits(fit, "multinom")) return(sum(residuals(fit, "pearson")^2))
  sum(drop(fit$weights) * residuals(fit)^2 / fitted(fit))
}

# glm.nb stops at some large theta, or fails, where the Poisson fit is the limit that it is nearing.
negbin_maximum <- function(model) {
  control <- glm.control(1e-10, 200) # any tighter, and aliased columns come and go
  link <- deparse(tree(model$call)$link)
  limit <- tryCatch(
    refit(model, head = "glm", link = NULL, family = poisson(link), control = control),
    error = function(e) NULL
  )
  fit <- tryCatch(refit(model, control = control), error = identity)
  is_poisson <- !is.null(limit) && with(limit, sum(prior.weights * ((y - fitted.values)^2 - y))) <= 0 &&
    (inherits(fit, "error") || fit$theta > 1e4 * max(fit$y) || logLik(fit) < logLik(limit) + 1e-6)
  if (is_poisson) fit <- limit else if (inherits(fit, "error")) stop(fit)
  if (min(fitted(fit)[fit$prior.weights > 0]) < 1e-8) warning("no maximum")
  errors <- replace(coef(fit), !is.na(coef(fit)), coef(summary(fit))[, 2])
  loglik <- structure(logLik(fit), df = fit$rank + 1)
  list(
    estimates = coef(fit), errors = errors, rank = fit$rank, loglik = loglik,
    figures = c(
      nobs = sum(fit$prior.weights > 0), df_residual = df.residual(fit), deviance = deviance(fit),
      null_deviance = fit$null.deviance, theta = if (is_poisson) Inf else fit$theta
    )
  )
}

# nnet's optimiser stalls on columns of unlike scales. So every call of multinom() here, those of
# update() among them, starts from nnet's own fit of the same columns made orthonormal.
multinom <- function(formula, data, ...) {
  asked <- call <- match.call(nnet::multinom, sys.call())
  call[[1]] <- quote(nnet::multinom)
  given <- eval(as.call(modifyList(as.list(call), list(maxit = 0, model = TRUE))), parent.frame())
  x <- model.matrix(given$terms, given$model, given$contrasts)
  y <- model.response(given$model)
  w <- model.weights(given$model)
  if (is.null(w)) w <- rep(1, nrow(x))
  decomposed <- qr(x * sqrt(drop(given$weights) / sum(given$weights)), tol = 1e-11)
  kept <- decomposed$pivot[seq_len(decomposed$rank)]
  back <- solve(qr.R(decomposed)[seq_along(kept), seq_along(kept), drop = FALSE], tol = 0)
  basis <- x[, kept, drop = FALSE] %*% back
  plain <- nnet::multinom(y ~ 0 + basis, weights = w, maxit = 10000, reltol = 0, abstol = 0,
                          MaxNWts = 1e5, Hess = TRUE, trace = FALSE)
  start <- matrix(0, ncol(x) + 1, length(given$wts) / (ncol(x) + 1))
  start[kept + 1, ] <- back %*% matrix(plain$wts, length(kept) + 1)[-1, , drop = FALSE]
  call$Wts <- as.vector(start)
  fit <- eval(call, parent.frame())
  fit$call <- asked
  fit$orthonormal <- list(fit = plain, kept = kept, back = back)
  fit
}

multinomial_maximum <- function(model) {
  fit <- refit(model)
  plain <- fit$orthonormal$fit
  kept <- fit$orthonormal$kept
  count <- plain$edf / length(kept)
  if (min(eigen(plain$Hessian, TRUE, TRUE)$values) < 1e-7 * sum(fit$weights)) warning("no maximum")
  back <- diag(count) %x% fit$orthonormal$back
  names <- fit$vcoefnames
  places <- as.vector(outer(kept, length(names) * (seq_len(count) - 1), "+"))
  if (count > 1) {
    classes <- rownames(coef(fit)) # blank for a column of counts that has no name
    classes <- ifelse(nzchar(classes), classes, seq_len(count) + 1)
    names <- paste0(rep(classes, each = length(names)), ":", names)
  }
  spread <- function(values) setNames(replace(rep(NA_real_, length(names)), places, values), names)
  list(
    estimates = spread(back %*% as.vector(t(coef(plain)))),
    errors = spread(sqrt(abs(diag(back %*% vcov(plain) %*% t(back))))),
    rank = plain$edf, loglik = logLik(plain),
    pearson = pearson(plain),
    figures = c(nobs = sum(fit$weights > 0), df_residual = df_left(plain), deviance = deviance(plain))
  )
}

at_maximum <- function(model) {
  is_negbin <- identical(tree(model$call)[[1]], quote(glm.nb))
  if (is_negbin) negbin_maximum(model) else multinomial_maximum(model)
}

check_maximum <- function(request) {
  fit <- at_maximum(request$model)
  z <- fit$estimates / fit$errors
  c(
    each("estimate", fit$estimates), each("std_error", fit$errors), each("statistic", z),
    each("p_value", 2 * pnorm(-abs(z))), fit$figures,
    loglik = as.numeric(fit$loglik), aic = AIC(fit$loglik), bic = BIC(fit$loglik)
  )
}

check_maximum_ranking <- function(request) {
  fit <- at_maximum(request$model)
  k <- attr(fit$loglik, "df")
  values <- c(aicc = AIC(fit$loglik) + 2 * k * (k + 1) / max(attr(fit$loglik, "nobs") - k - 1, 0))
  gap <- function(other) 2 * as.numeric(other$loglik - fit$loglik)
  scale <- 1
  if (!is.null(request$full)) {
    full <- at_maximum(request$full)
    if (request$overdispersed == 1) scale <- full$pearson / full$figures[["df_residual"]]
    values["mallows_cp"] <- gap(full) / scale + 2 * fit$rank - full$rank
  }
  if (!is.null(request$smaller)) {
    smaller <- at_maximum(request$smaller)
    df <- fit$rank - smaller$rank
    left <- if (request$overdispersed == 1) full$figures[["df_residual"]] else Inf
    values["nested p_value"] <- pf(-gap(smaller) / df / scale, df, left, lower.tail = FALSE)
  }
  values
}

validate_classes <- function(fit, assignments) {
  fixed <- with_variables_fixed(fit)
  rows <- eval(fit$call$subset)
  with_first <- function(p) if (NCOL(p) == 1) cbind(1 - p, p) else p
  y <- round(with_first(fitted(fit) + residuals(fit)), 12)
  rowMeans(sapply(assignments, function(folds) {
    p <- y
    for (fold in unique(folds)) {
      call <- fixed$call
      call$data <- fixed$data[rows[folds != fold], , drop = FALSE]
      call$subset <- NULL
      held <- fixed$data[rows[folds == fold], , drop = FALSE]
      found <- predict(eval(call, globalenv()), held, type = "probs")
      p[folds == fold, ] <- with_first(matrix(found, nrow(held)))
    }
    c(deviance = weighted.mean(-2 * rowSums(ifelse(y > 0, y * log(p), 0)), drop(fit$weights)),
      brier = weighted.mean(1 + rowSums(p * (p - 2 * y)), drop(fit$weights)))
  }))
}
