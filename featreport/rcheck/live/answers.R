# R's side of check_against_r(). answer() takes a request as messages.py encodes it.

library(splines)
# Sort text as a person's locale does, and not by code point.
if (capabilities("ICU")) icuSetCollate(locale = "en_US") else Sys.setlocale("LC_COLLATE", "en_US.UTF-8")

constants <- list("TRUE" = TRUE, "FALSE" = FALSE, "NA" = NA, "Inf" = Inf, "NaN" = NaN)

tree <- function(node) {
  switch(node[[1]],
    name = as.name(node[[2]]),
    value = node[[2]],
    integer = as.integer(node[[2]]),
    constant = if (nzchar(node[[2]])) constants[[node[[2]]]] else quote(expr = ),
    chain = {
      operands <- lapply(node[[3]], tree)
      result <- operands[[1]]
      for (i in seq_along(node[[2]])) {
        result <- as.call(c(as.name(node[[2]][i]), list(result), operands[i + 1]))
      }
      result
    },
    call = {
      parts <- lapply(strsplit(node[[2]], "::", fixed = TRUE)[[1]], as.name)
      head <- if (length(parts) == 1) parts[[1]] else as.call(c(as.name("::"), parts))
      as.call(c(head, setNames(lapply(node[[4]], tree), node[[3]])))
    }
  )
}

column <- function(given) {
  values <- replace(given$values, is.nan(given$values), NA)
  labelled <- function() given$labels[replace(values + 1, values < 0, NA)]
  switch(given$kind,
    numeric = values,
    logical = as.logical(values),
    date = as.Date(values, origin = "1970-01-01"),
    time = as.POSIXct(values, origin = "1970-01-01", tz = "UTC"),
    matrix = matrix(values, ncol = length(given$labels), dimnames = list(NULL, given$labels)),
    text = labelled(),
    factor(labelled(), given$labels, exclude = NA_character_, ordered = given$kind == "ordered")
  )
}

as_table <- function(columns) {
  columns <- lapply(columns, column)
  structure(columns, class = "data.frame", row.names = seq_len(NROW(columns[[1]])))
}

# The fit's formula keeps this environment, so that R's own refits find the data too. `...`
# changes the call's arguments, and `head` its function.
refit <- function(asked, ..., head = NULL) {
  call <- tree(asked$call)
  attach_packages(call)
  changes <- list(...)
  for (name in names(changes)) call[[name]] <- changes[[name]]
  if (!is.null(head)) call[[1]] <- as.name(head)
  eval(call, list2env(list(data = as_table(asked$data)), parent = globalenv()))
}

each <- function(quantity, values, labels = names(values)) {
  setNames(as.numeric(values), sprintf("%s: %s", quantity, labels))
}

dispersion <- function(fit) {
  if (inherits(fit, "glm")) summary(fit)$dispersion else summary(fit)$sigma^2
}

need <- function(package) {
  if (!requireNamespace(package, quietly = TRUE)) {
    stop(errorCondition(package, class = "missing_package"))
  }
}

check_fit <- function(request) {
  fit <- refit(request$model)
  s <- summary(fit)
  table <- matrix(NA_real_, length(coef(fit)), 4)
  if (fit$rank) table[!is.na(coef(fit)), ] <- coef(s)
  columns <- c("estimate", "std_error", "statistic", "p_value")
  loglik <- logLik(fit)
  c(
    unlist(lapply(1:4, function(j) each(columns[j], table[, j], names(coef(fit))))),
    nobs = nobs(fit), df_residual = df.residual(fit), deviance = deviance(fit),
    loglik = as.numeric(loglik), aic = AIC(fit), bic = BIC(fit),
    if (inherits(fit, "glm")) {
      c(null_deviance = fit$null.deviance, dispersion = s$dispersion, iterations = fit$iter)
    } else {
      c(sigma = s$sigma, r_squared = s$r.squared, adj_r_squared = s$adj.r.squared,
        f_statistic = if (is.null(s$fstatistic)) NA else s$fstatistic[["value"]])
    }
  )
}

check_ranking <- function(request) {
  fit <- refit(request$model)
  loglik <- logLik(fit)
  k <- attr(loglik, "df")
  values <- c(aicc = AIC(fit) + 2 * k * (k + 1) / max(attr(loglik, "nobs") - k - 1, 0))
  if (!is.null(request$full)) {
    full <- refit(request$full)
    scale <- dispersion(full)
    if (request$overdispersed == 1) scale <- sum(residuals(full, "pearson")^2) / df.residual(full)
    values["mallows_cp"] <- (deviance(fit) - deviance(full)) / scale + 2 * fit$rank - full$rank
  }
  if (!is.null(request$smaller)) {
    tests <- anova(refit(request$smaller), fit, test = request$test)
    values["nested p_value"] <- if (request$overdispersed == 1) {
      pf(tests$Deviance[2] / tests$Df[2] / scale, tests$Df[2], df.residual(full), lower.tail = FALSE)
    } else {
      tests[2, ncol(tests)]
    }
  }
  values
}

check_step <- function(request) {
  fit <- refit(request$model)
  data <- environment(formula(fit))$data
  scope <- lapply(list(lower = request$lower, upper = request$upper), function(f) eval(tree(f)))
  search <- if (inherits(fit, c("negbin", "multinom"))) MASS::stepAIC else step
  path <- search(fit, scope, direction = request$direction, k = request$k, steps = request$steps,
                 trace = 0)$anova
  # For a multinomial model, R's path counts one degree of freedom a row, unlike its anova().
  unlist(lapply(c(if (!inherits(fit, "multinom")) "Resid. Df", "Resid. Dev", "AIC"), function(name) {
    each(name, path[[name]], paste("step", seq_len(nrow(path)) - 1))
  }))
}

predictors <- function(fit) {
  x <- model.matrix(fit)
  x[, attr(x, "assign") > 0, drop = FALSE]
}

check_subsets <- function(request) {
  need("leaps")
  fit <- refit(request$model)
  x <- predictors(fit)
  found <- summary(leaps::regsubsets(
    x, model.response(fit$model) - if (is.null(fit$offset)) 0 else fit$offset,
    weights = if (is.null(fit$weights)) rep(1, nrow(x)) else fit$weights,
    nbest = request$nbest, nvmax = request$max_size, really.big = TRUE,
    force.in = if (length(request$include)) request$include,
    intercept = attr(terms(fit), "intercept") == 1
  ))
  size <- rowSums(found$which[, colnames(found$which) != "(Intercept)", drop = FALSE])
  each("rss", found$rss, sprintf("size %d, place %d", size, ave(size, size, FUN = seq_along)))
}

check_pls <- function(request) {
  need("pls")
  fit <- refit(request$model)
  x <- predictors(fit)
  y <- model.response(fit$model)
  model <- pls::plsr(y ~ x, ncomp = request$components, scale = request$scale == 1,
                     method = "oscorespls")
  explained <- colSums(model$Yloadings^2) * colSums(model$scores^2)
  vip <- sqrt(ncol(x) * drop(model$loading.weights^2 %*% explained) / sum(explained))
  c(each("vip", vip, seq_along(vip)), each("explained x", pls::explvar(model) / 100, seq_along(explained)))
}

# The fit's call and data, with each variable but a spline computed once, on all rows. Otherwise
# predict() would find mean(x) or cut(x, 3) anew from each fold's few rows.
with_variables_fixed <- function(fit) {
  data <- environment(formula(fit))$data
  as_column <- function(e) {
    if (!is.call(e) || any(c("ns", "bs") %in% setdiff(all.names(e), all.vars(e)))) return(e)
    name <- deparse1(e)
    data[[name]] <<- eval(e, data, globalenv())
    as.name(name)
  }
  in_terms <- function(e) {
    operators <- c("+", "-", "*", "/", ":", "^", "%in%", "(", "offset")
    if (!is.call(e) || !deparse1(e[[1]]) %in% operators) return(as_column(e))
    as.call(c(e[[1]], lapply(as.list(e)[-1], in_terms)))
  }
  refitting <- fit$call
  refitting$formula <- call("~", as_column(formula(fit)[[2]]), in_terms(formula(fit)[[3]]))
  for (name in intersect(c("weights", "offset"), names(refitting))) {
    refitting[[name]] <- as_column(refitting[[name]])
  }
  list(call = refitting, data = data)
}

check_validation <- function(request) {
  fit <- refit(request$model)
  if (inherits(fit, "multinom")) return(validate_classes(fit, request$folds))
  fixed <- with_variables_fixed(fit)
  data <- fixed$data
  rows <- eval(fit$call$subset)
  y <- if (inherits(fit, "glm")) fit$y else model.response(fit$model)
  used <- if (is.null(weights(fit))) TRUE else weights(fit) > 0
  errors <- sapply(request$folds, function(folds) {
    means <- numeric(length(rows))
    for (fold in unique(folds)) {
      call <- fixed$call
      call$data <- data[rows[folds != fold], , drop = FALSE]
      call$subset <- NULL
      held <- data[rows[folds == fold], , drop = FALSE]
      means[folds == fold] <- predict(eval(call, globalenv()), held, type = "response")
    }
    (y - means)[used]
  })
  c(mse = mean(errors^2), mae = mean(abs(errors)))
}

answer <- function(request) {
  checks <- mget(ls(globalenv(), pattern = "^check_"), globalenv())
  warned <- character()
  # Only the iteration's warnings bear on the tolerance, and others may quote the data.
  note <- function(w) {
    if (grepl("^(glm.fit|no maximum$)", conditionMessage(w))) warned <<- union(warned, conditionMessage(w))
    invokeRestart("muffleWarning")
  }
  tryCatch(
    {
      values <- withCallingHandlers(checks[[paste0("check_", request$kind)]](request), warning = note)
      numbers <- as.numeric(replace(values, is.na(values), NaN))
      list(enc2utf8(names(values)), numbers, warned, character())
    },
    error = function(e) {
      kind <- if (inherits(e, "missing_package")) "package" else "error"
      list(character(), numeric(), warned, c(kind, conditionMessage(e)))
    }
  )
}
