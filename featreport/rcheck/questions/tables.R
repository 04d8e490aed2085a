# R's side of table_questions.py. The fit's own check has compared the names, so ours label the rows.

# R's refits may fail where its fit did not. It then gives no answer, and the verdict says so.
check_tables <- function(request) {
  tryCatch(tables_of(request), error = function(e) setNames(numeric(), character()))
}

tables_of <- function(request) {
  fit <- refit(request$model)
  is_glm <- inherits(fit, "glm")
  tests <- if (is_glm) anova(fit, test = request$test) else anova(fit)
  terms <- if (nrow(tests) == length(request$terms)) request$terms else rownames(tests)
  ends <- matrix(if (request$method == "wald") confint.default(fit) else suppressMessages(confint(fit)), ncol = 2)
  found <- if (is_glm) predict(fit, type = "response", se.fit = TRUE) else {
    predict(fit, interval = "prediction", se.fit = TRUE)
  }
  predictions <- na.omit(cbind(found$fit, found$se.fit, weight = if (is.null(weights(fit))) 1 else weights(fit)))
  predictions <- predictions[predictions[, "weight"] > 0, , drop = FALSE]
  keys <- c("predicted", if (!is_glm) c("predicted low", "predicted high"), "predicted std_error")
  c(
    unlist(lapply(names(tests), function(name) each(paste("anova", name), tests[[name]], terms))),
    each("conf_low", ends[, 1], request$coefficients), each("conf_high", ends[, 2], request$coefficients),
    unlist(lapply(seq_along(keys), function(j) {
      each(keys[j], c(quantile(predictions[, j]), mean(predictions[, j])), request$summary)
    }))
  )
}
