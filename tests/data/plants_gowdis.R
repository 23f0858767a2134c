# Records FD's Gower distances for plants.csv, an invented table with ties and gaps.
# Run from the project's root: Rscript tests/data/plants_gowdis.R  (made with FD 1.0-12.3)
plants <- read.csv("tests/data/plants.csv", na.strings = "", stringsAsFactors = TRUE)[-1]
plants$shade <- ordered(plants$shade, c("low", "mid", "high", "deep"))
plants$frost <- ordered(plants$frost, c("tender", "half", "hardy"))

pairs <- t(combn(nrow(plants), 2))
distances <- function(ord) {
  found <- FD::gowdis(plants, w = c(2, 1, 1, 3, 0.5, 1), asym.bin = 6, ord = ord)
  round(as.matrix(found)[pairs], 12)
}
write.csv(
  data.frame(a = pairs[, 1], b = pairs[, 2], podani = distances("podani"),
             metric = distances("metric")),
  "tests/data/plants_gowdis.csv", row.names = FALSE, quote = FALSE, na = ""
)
