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
