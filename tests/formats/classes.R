# Writes classes.RData, in a UTF-8 locale. The second row of `first` is missing throughout.
first <- data.frame(
  integer = c(1L, NA, 3L), text = c("é", NA, "NA"), logical = c(TRUE, NA, FALSE),
  factor = factor(c("z", NA, "a"), levels = c("z", "a")),
  day = as.Date(c("1600-01-02", NA, "2020-01-01")),
  moment = as.POSIXct(c("2020-01-02 00:30", NA, "2020-01-02 12:00"), tz = "Europe/Berlin")
)
first$labelled <- structure(
  c(1, 9, 2), labels = c(No = 1, Yes = 2, Refused = 9), na_values = 9,
  class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
)
first$scaled <- scale(c(1, NA, 3), scale = FALSE)
first$list <- list(1, 2, "a")
class(first) <- c("tbl_df", "tbl", "data.frame")
second <- data.frame(other = 1:2, foreign = c("caf\xe9", "tea"))
second$sex <- structure(
  c("M", "F"), labels = c(Male = "M", Female = "F"),
  class = c("haven_labelled", "vctrs_vctr", "character")
)
Sys.setenv(TZ = "Asia/Tokyo")
second$local <- as.POSIXct(c("2020-01-02", "2020-07-01"))
save(first, second, file = "classes.RData", compress = "xz")
