# R 4.6's rstudent(), in any R. Before, a glm's gave likelihood residuals.
studentised <- function(fit) {
  if (!inherits(fit, "glm") || getRversion() >= "4.6.0") return(stats::rstudent(fit))
  scaled_without_row(fit, residuals(fit, "pearson") / sqrt(1 - leverage(fit)), fit$residuals * sqrt(fit$weights))
}

# What rstudent() gave before R 4.6, in any R.
likelihood_residuals <- function(fit) {
  if (getRversion() < "4.6.0") return(stats::rstudent(fit))
  h <- leverage(fit)
  d <- residuals(fit, "deviance")
  scaled_without_row(fit, sign(d) * sqrt(d^2 + residuals(fit, "pearson")^2 * h / (1 - h)), d)
}

# Of every row of a glm, where hatvalues() passes over those of zero weight.
leverage <- function(fit) replace(0 * fit$y, fit$prior.weights > 0, hatvalues(fit))

# Any dispersion is estimated from the other rows' `errors`.
scaled_without_row <- function(fit, values, errors) {
  used <- fit$prior.weights > 0
  rest <- sum(errors[used]^2) - errors^2 / (1 - leverage(fit))
  is_fixed <- family(fit)$family %in% c("binomial", "poisson")
  values <- (values / if (is_fixed) 1 else sqrt(rest / (df.residual(fit) - 1)))[used]
  replace(values, is.infinite(values), NaN)
}

# For a plain lm these are lmtest's and car's own. They take no weights, offset or glm in our sense,
# so then the same tests are made by lm() on the fit's last weighted regression.
check_diagnosis <- function(request) {
  need("lmtest")
  need("car")
  fit <- refit_closely(request$model)
  is_glm <- inherits(fit, "glm")
  used <- if (is.null(weights(fit))) rep(TRUE, length(fitted(fit))) else weights(fit) > 0
  is_plain <- !is_glm && is.null(weights(fit)) && is.null(fit$offset) && !anyNA(coef(fit)) &&
    attr(terms(fit), "intercept") == 1
  x <- model.matrix(fit)[used, , drop = FALSE]
  w <- if (is.null(fit$weights)) rep(1, nrow(x)) else fit$weights[used]
  eta <- (if (is_glm) fit$linear.predictors else fitted(fit))[used]
  pearson <- residuals(fit, "pearson")[used]
  base <- lm(fit$residuals[used] ~ 0 + x, weights = w)
  e <- weighted.residuals(base)
  centred <- function(v) if (attr(terms(fit), "intercept")) v - mean(v) else v
  with_columns <- function(z) lm(fit$residuals[used] ~ 0 + x + z, weights = w)
  added <- function(z, form) {
    larger <- with_columns(z)
    tested <- anova(base, larger)
    switch(form, score = tested$`Sum of Sq`[2], F = tested$F[2], t = tail(coef(summary(larger))[, 3], 1))
  }
  koenker <- function(z) length(e) * summary(lm(pearson^2 ~ z))$r.squared
  own <- if (is_plain || is_glm) tryCatch(car::residualPlots(fit, plot = FALSE), error = function(e) NULL)

  one <- function(kind, form, number) {
    label <- labels(terms(fit))[number]
    column <- function() x[, attr(model.matrix(fit), "assign") == number]
    switch(kind,
      reset = if (is_plain && request$reset_df == 2) lmtest::resettest(fit)$statistic else {
        v <- centred(eta - if (is.null(fit$offset)) 0 else fit$offset[used])
        added(cbind(v^2, v^3), form)
      },
      square = if (form == "deviance" && inherits(fit, "negbin")) {
        shift <- if (is.null(fit$offset)) rep(0, nrow(x)) else fit$offset[used]
        larger <- eval(bquote(MASS::glm.nb(
          fit$y[used] ~ 0 + x + I(centred(column())^2) + offset(shift), weights = fit$prior.weights[used],
          link = .(as.name(family(fit)$link)), control = fit$control
        )))
        larger$twologlik - fit$twologlik
      } else if (form == "deviance") {
        smaller <- glm.fit(x, fit$y[used], fit$prior.weights[used], offset = fit$offset[used], family = family(fit))
        larger <- glm.fit(cbind(x, centred(column())^2), fit$y[used], fit$prior.weights[used],
                          offset = fit$offset[used], family = family(fit))
        if (label %in% rownames(own)) own[label, 1] else smaller$deviance - larger$deviance
      } else if (is_plain && label %in% rownames(own)) own[label, 1] else added(centred(column())^2, form),
      bp = if (is_plain) lmtest::bptest(fit)$statistic else koenker(x),
      bp_fit = if (is_plain) lmtest::bptest(fit, ~eta, data = data.frame(model.frame(fit), eta))$statistic else koenker(eta),
      pearson = sum(pearson^2),
      zeros = {
        mu <- fitted(fit)
        prior <- fit$prior.weights
        if (family(fit)$family == "binomial") {
          response <- model.response(model.frame(fit))
          trials <- if (is.matrix(response)) rowSums(response) else prior
          copies <- ifelse(prior > 0, prior / trials, 0)
          chance <- dbinom(0, round(trials), mu)
        } else {
          copies <- prior
          theta <- if (is.null(fit$theta)) environment(family(fit)$variance)$.Theta else fit$theta
          chance <- if (is.null(theta)) dpois(0, mu) else dnbinom(0, theta, mu = mu)
        }
        if (any(copies %% 1 != 0)) copies <- copies / max(copies)
        sum(copies * ((fit$y == 0) - chance))
      },
      vif = as.matrix(car::vif(fit))[number, 1],
      cook = max(cooks.distance(fit)[hatvalues(fit) < 1 - 1e-11]),
      outlier = max(abs(studentised(fit)[hatvalues(fit) < 1 - 1e-11])),
      likelihood = max(abs(likelihood_residuals(fit)[hatvalues(fit) < 1 - 1e-11])),
      bg = if (is_plain) lmtest::bgtest(fit)$statistic else {
        length(e) * (1 - sum(lm.fit(cbind(x * sqrt(w), c(0, head(e, -1))), e)$residuals^2) / sum(e^2))
      }
    )
  }
  values <- mapply(one, request$tests, request$forms, request$terms, USE.NAMES = FALSE)
  setNames(as.numeric(values), request$names)
}
