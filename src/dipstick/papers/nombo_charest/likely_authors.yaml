# The published cells that suggested the variant `likely_authors`. A cell is on the list if it has one
# of the given values in every column of some entry.
#
# Each entry was fixed before its hypothesis ran. A hypothesis is not tested by the figures that
# suggested it, so these cells can never count as explained by it.

# Frozen seeds: every cell that the variant `frozen_seeds` had been compared with.
- synthesizer: [datasynthesizer]
  simulation: [normal, binary]
  epsilon: [0.005, 0.05, 0.5, 2.5, 10]

# Doubled bounds: the means' errors where the generator has barely trained.
- { synthesizer: [dpgan], table: [1, 2], epsilon: [2.5] }
- { synthesizer: [dpgan], table: [7], measure: [bias], epsilon: [2.5] }

# Unseeded copies: the cell that `unseeded_copies` ran, and the ratio predicted at ε = 5.
- { synthesizer: [patectgan], simulation: [normal], epsilon: [2.5] }
- { synthesizer: [patectgan], table: [1, 2, 3], epsilon: [5] }

# Release 0.2.5: the ratios that need an error shared by all copies, and the bias beside them.
- { synthesizer: [dpctgan], table: [10] }
- { synthesizer: [dpctgan], table: [9, 11], epsilon: [2.5] }

# Doubled bounds for DP-CTGAN: each cell that was studied, or compared with a small trial.
- { synthesizer: [dpctgan], table: [1, 2, 3, 5, 6] }
- { synthesizer: [dpctgan], table: [4, 7, 8], epsilon: [2.5] }
- { synthesizer: [dpctgan], table: [7, 8], estimand: [mean_y3, slope_y3] }

# The vine's families: the slope whose bias does not shrink with the noise.
- { synthesizer: [copula_shirley], table: [8], estimand: [slope_y2], measure: [relative_bias_pct] }

# The old BB7 copula: the two other biases that were studied in the search for it.
- synthesizer: [copula_shirley]
  simulation: [skewed]
  estimand: [mean_y3, slope_y3]
  measure: [bias, relative_bias_pct]
