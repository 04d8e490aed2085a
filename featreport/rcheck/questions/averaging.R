# By default glm.nb stops short of the maximum, by enough to show in a weight.
refit_closely <- function(model) {
  if (!identical(tree(model$call)[[1]], quote(glm.nb))) return(refit(model))
  refit(model, control = glm.control(1e-10, 200))
}

check_average <- function(request) {
  need("MuMIn")
  old <- options(na.action = "na.fail")
  on.exit(options(old))
  fits <- lapply(request$models, refit_closely)
  chat <- request$dispersion
  if (!is.null(request$counts)) {
    full <- refit(request$counts)
    chat <- max(sum(residuals(full, "pearson")^2) / df.residual(full), 1)
  }
  if (request$dredge == 1) {
    # dredge() would take an offset for a candidate.
    whole <- terms(fits[[1]])
    offsets <- vapply(as.list(attr(whole, "variables"))[attr(whole, "offset") + 1], deparse1, "")
    fixed <- c(labels(whole)[request$include], offsets)
    listed <- MuMIn::dredge(fits[[1]], fixed = if (length(fixed)) fixed, evaluate = FALSE)
    fits <- lapply(listed, eval, environment(formula(fits[[1]])))
    fits <- Filter(function(fit) length(labels(terms(fit))) <= request$max_size, fits)
  }
  scores <- sapply(fits, function(fit) {
    switch(request$criterion,
      aic = AIC(fit), aicc = MuMIn::AICc(fit), bic = BIC(fit),
      qaic = MuMIn::QAIC(fit, chat = chat), qaicc = MuMIn::QAICc(fit, chat = chat),
      qbic = MuMIn::QAIC(fit, chat = chat, k = log(attr(logLik(fit), "nobs")))
    )
  })
  kept <- scores - min(scores) < request$delta
  fits <- unname(fits[kept])
  averaged <- MuMIn::model.avg(fits, dispersion = chat, rank = function(fit) {
    scores[kept][[Position(function(other) identical(other$call, fit$call), fits)]]
  })
  # MuMIn sorts the parts of an interaction's name, and so must we to find one.
  sorted <- function(labels) sapply(strsplit(labels, ":", fixed = TRUE), function(p) paste(sort(p), collapse = ":"))
  by <- function(values, wanted) values[match(sorted(wanted), sorted(names(values)))]
  tables <- summary(averaged)[c("coefmat.full", "coefmat.subset")]
  figures <- unlist(unname(Map(function(table, name) {
    unlist(lapply(1:3, function(j) {
      column <- setNames(table[, j], rownames(table))
      each(paste(name, c("estimate", "std_error", "adjusted_se")[j]), by(column, request$columns), request$columns)
    }))
  }, tables, c("full", "conditional"))))
  c(n_models = length(fits), best = min(scores), figures,
    each("importance", by(c(MuMIn::sw(averaged)), request$terms), request$terms))
}
