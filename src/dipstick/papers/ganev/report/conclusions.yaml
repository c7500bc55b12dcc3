# Ganev's conclusions, in our words, each with the figure that shows it and its tests.
# A test claims that a measure's average over some cells, less that over others, is beyond a bound.
# Those `sides` are queries on the models of one pair of methods, `sgd` and `pate`. A model is
# `private` at any finite ε, `tightest` at the least and `loosest` at the largest.

1:
  text: PATE-GAN distorts sizes and recall less than DP-WGAN, even at a tight budget.
  figure: 5
  tests:
    - quantity: Size RMSE, DP-WGAN − PATE-GAN
      measure: size_rmse
      sides: [sgd and private, pate and private]
      claim: [">", 0]
    - quantity: Recall TRMSE, DP-WGAN − PATE-GAN
      measure: recall_trmse
      sides: [sgd and private, pate and private]
      claim: [">", 0]
    - quantity: Recall TRMSE at the least ε, DP-WGAN − PATE-GAN
      measure: recall_trmse
      sides: [sgd and tightest, pate and tightest]
      claim: [">", 0]

2:
  text: DP-WGAN evens the classes out, while PATE-GAN increases their imbalance.
  figure: 3
  tests:
    - quantity: Slope of synthetic on real sizes, DP-WGAN
      measure: size_slope
      sides: [sgd and private and setting != 'balanced']
      claim: ["<", 1]
    - quantity: Slope of synthetic on real sizes, PATE-GAN
      measure: size_slope
      sides: [pate and private and setting != 'balanced']
      claim: [">", 1]

# A class is lost if less than a tenth of its real size is generated. The paper's PATE-GAN loses it
# even without privacy. DP-WGAN is to keep it with privacy, which an average that took in the other
# models could not show.
3:
  text: PATE-GAN loses a class cut to 10%, and DP-WGAN does not.
  figure: 1
  tests:
    - quantity: Minority's size over its real size, PATE-GAN
      measure: focus_kept
      sides: [pate and setting == 'minority_10']
      claim: ["<", 0.1]
    - quantity: Minority's size over its real size, DP-WGAN
      measure: focus_kept
      sides: [sgd and private and setting == 'minority_10']
      claim: [">", 0.1]

4:
  text: A little privacy helps PATE-GAN, while any harms DP-WGAN.
  figure: 5
  tests:
    - quantity: PATE-GAN's size RMSE at the largest ε − without privacy
      measure: size_rmse
      sides: [pate and loosest, pate and not private]
      claim: ["<", 0]
    - quantity: PATE-GAN's recall TRMSE at the largest ε − without privacy
      measure: recall_trmse
      sides: [pate and loosest, pate and not private]
      claim: ["<", 0]
    - quantity: DP-WGAN's recall TRMSE at the largest ε − without privacy
      measure: recall_trmse
      sides: [sgd and loosest, sgd and not private]
      claim: [">", 0]
