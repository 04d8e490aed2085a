# R's side of lasso_questions.py.

check_lasso <- function(request) {
  need("glmnet")
  frame <- refit(request$model)
  x <- model.matrix(terms(frame), frame, eval(tree(request$model$call)$contrasts))
  x <- x[, attr(x, "assign") > 0, drop = FALSE]
  intercept <- attr(terms(frame), "intercept") == 1
  if (!is.character(request$family)) attach_packages(tree(request$family))
  family <- if (is.character(request$family)) request$family else eval(tree(request$family))
  y <- if (identical(family, "binomial")) cbind(1 - request$y, request$y) else request$y
  offset <- model.offset(frame)
  arguments <- list(
    x, y, family = family, weights = request$weights, offset = offset, intercept = intercept,
    alpha = request$alpha, relax = request$relax == 1, lambda = request$lambdas,
    penalty.factor = request$penalised,
    control = list(thresh = 1e-20, maxit = 1e8, epsnr = 1e-14, mxitnr = 200)
  )
  if (!"control" %in% names(formals(glmnet::glmnet))) stop("This check needs glmnet 5 or later.")

  values <- numeric()
  if (is.null(request$folds)) {
    fit <- do.call(glmnet::glmnet, arguments)
  } else {
    validated <- do.call(glmnet::cv.glmnet, c(arguments, list(foldid = request$folds)))
    fit <- validated$glmnet.fit
    found <- if (arguments$relax) validated$relaxed else validated
    curve <- if (arguments$relax) found$statlist[[match(request$gamma, found$gamma)]] else found
    steps <- seq_along(curve$cvm)
    values <- c(
      each("cv_error", curve$cvm, steps), each("cv_se", curve$cvsd, steps),
      lambda_min = found$lambda.min, lambda_1se = found$lambda.1se
    )
    if (arguments$relax && request$rule != "given") {
      values["gamma"] <- found[[paste0("gamma.", request$rule)]]
    }
  }
  values <- c(each("lambda", fit$lambda, seq_along(fit$lambda)), values)

  if (request$rule == "given") {
    arguments$lambda <- c(fit$lambda[fit$lambda > request$lambda * (1 + 1e-6)], request$lambda)
    fit <- do.call(glmnet::glmnet, arguments)
  }
  step <- which.min(abs(fit$lambda - request$lambda))
  b <- as.numeric(coef(fit, s = fit$lambda[step], gamma = request$gamma))
  if (request$unique == 1) return(c(values, each("coefficient", b, seq_along(b) - 1)))
  eta <- b[1] + drop(x %*% b[-1]) + if (is.null(offset)) 0 else offset
  c(values, each("linear predictor", eta, seq_along(eta)))
}
