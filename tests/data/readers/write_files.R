# Writes the files that the reading tests read. Run from the repository's root.
setwd("tests/data/readers/files")
d <- data.frame(
  y = c(1.5, NA, -2.25, 1e-20, 1234.567),
  n = c(1L, 2L, NA, 4L, 100000L),
  ok = c(TRUE, FALSE, NA, TRUE, FALSE),
  dose = factor(c("low", "high", NA, "None", "low"), c("None", "low", "high", "unused")),
  `größe cm` = c("a b", "c,d;e", 'say "hi"', "null", NA),
  code = c("007", "7", "07", "7", "007"),
  day = as.Date(c("2024-02-01", NA, "1960-12-31", "2024-02-29", "2000-01-01")),
  row.names = c("Mazda RX4", "b", "c", "d", "e"),
  check.names = FALSE
)
write.csv(d, "write_csv.csv")
write.csv(d, "write_csv_blank_na.csv", na = "")
write.csv(d, "write_csv_crlf.csv", eol = "\r\n")
write.csv2(d, "write_csv2.csv")
write.table(d, "write_table.txt")
write.table(d, "write_table_comma.txt", dec = ",")
write.table(d, "write_table_tab.tsv", sep = "\t")
write.table(d, "write_table_unquoted.tsv", sep = "\t", quote = FALSE)
write.table(d, "write_table_col_names.tsv", sep = "\t", col.names = NA)
write.csv(d, gzfile("write_csv.csv.gz"))
write.csv(d, "latin1.csv", fileEncoding = "latin1")
saveRDS(d, "frame.rds")
saveRDS(d, "frame_xz.rds", compress = "xz", version = 3)
square <- function(x) x^2
fit <- lm(dist ~ speed, cars[1:4, ])
save(square, fit, d, file = "workspace.RData")
few <- head(cars, 3)
save(d, few, file = "two.RData")
saveRDS(as.matrix(mtcars[1:2, 1:3]), "matrix.rds")
saveRDS(fit, "fit.rds")
saveRDS(data.table::data.table(a = 1:2, b = data.table::as.IDate("2020-01-01")), "data_table.rds")
odd <- tibble::tibble(
  rank = ordered(c("lo", "hi", "lo"), c("lo", "hi")),
  at = as.POSIXct(c("2020-01-01 10:00", NA, "2020-07-01 10:00"), tz = "Europe/Paris"),
  scaled = scale(1:3),
  seen = addNA(factor(c("a", NA, "a"))),
  sex = structure(c(2, 1, NA), labels = c(male = 1, female = 2), class = "haven_labelled"),
  named = c(a = 1, b = 2, c = 3)
)
saveRDS(odd, "tibble.rds")

# What a typed file stores beside its values. The numbers are R's own fits.
set.seed(1)
stored <- data.frame(y = round(rnorm(12), 2), g = gl(3, 4, labels = c("a", "b", "c")), x = 1:12 %% 5)
stored$by_name <- stored$named <- stored$single <- stored$unknown <- stored$g
contrasts(stored$g) <- contr.sum(3)
contrasts(stored$by_name) <- "contr.helmert"
contrasts(stored$named) <- cbind(lin = c(-1, 0, 1), mid = c(1, -2, 1))
contrasts(stored$single, 1) <- c(-1, 0, 1)
attr(stored$unknown, "contrasts") <- "contr.mine"
stored$NIR <- I(matrix(round(rnorm(36), 2), 12, dimnames = list(NULL, c("900 nm", "902 nm", "904 nm"))))
stored$counts <- matrix(rpois(24, 6), 12)
stored$gappy <- replace(stored$counts, 3, NA)
stored$age <- haven::labelled_spss(c(-99, 21:30, 998), c(refused = -99), -99, c(900, Inf))
stored$vote <- haven::labelled_spss(rep(c(1, 2, 9), 4), c(no = 1, yes = 2, unsure = 9), 9)
saveRDS(stored, "stored.rds")
fits <- list(
  lm(y ~ g * x, stored), lm(y ~ I(g == "a"):x + g, stored), lm(y ~ by_name, stored),
  lm(y ~ named, stored), lm(y ~ single, stored), lm(y ~ factor(g), stored), lm(y ~ C(g), stored),
  lm(y ~ as.factor(g), stored), lm(y ~ relevel(g, "b"), stored), lm(y ~ NIR, stored),
  lm(y ~ gappy, stored), glm(counts ~ x + g, binomial, stored)
)
rows <- lapply(fits, function(fit) {
  data.frame(formula = deparse(formula(fit)), term = names(coef(fit)), estimate = coef(fit))
})
write.csv(do.call(rbind, rows), "stored_fits.csv", row.names = FALSE)
model <- glm(ok ~ 1, binomial, d)
save(d, model, file = "with_glm.RData")
small <- data.frame(y = c(1.5, 2.25, 7), g = c("a", "b", "a"))
saveRDS(small, "small.rds")
save(small, file = "small.RData")
