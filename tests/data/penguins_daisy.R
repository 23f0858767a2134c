# Records R's Gower distances for every twelfth penguin and the two unmeasured ones.
# Run from the project's root: Rscript tests/data/penguins_daisy.R  (made with cluster 2.1.4)
# The penguins are by Horst, Hill and Gorman (palmerpenguins, CC0).
penguins <- read.csv("examples/data/penguins.csv", na.strings = "", stringsAsFactors = TRUE)
plain <- as.matrix(cluster::daisy(penguins[-1], metric = "gower"))

penguins$year <- ordered(penguins$year)
penguins$sex <- penguins$sex == "male"
declared <- as.matrix(cluster::daisy(
  penguins[-1], metric = "gower", weights = c(3, 1, 2, 0.5, 1, 1, 2, 1),
  type = list(asymm = "sex", logratio = "body_mass_g")
))

pairs <- t(combn(sort(c(seq(9, 344, by = 12), 4, 272)), 2))
write.csv(
  data.frame(a = pairs[, 1], b = pairs[, 2], plain = round(plain[pairs], 12),
             declared = round(declared[pairs], 12)),
  "tests/data/penguins_daisy.csv", row.names = FALSE, quote = FALSE, na = ""
)
