# What each name in the results stands for. A built-in method states its own guarantee.

# A look is a colour, a marker and a line: Okabe and Ito's palette for the paper's six, and Paul Tol's
# for the rest. Markers repeat what the colours say, so that a figure also reads in grey.
synthesizers:
  tailored:
    origin: ours
    what: It measures, with noise, what the declared analyses and common models need, and makes rows that agree with those measurements.
    look: ["#117733", "d"]
  moments:
    origin: ours
    what: It draws rows from noisy means and covariances, within each combination of the categorical columns.
    look: ["#332288", "P"]
  marginals:
    origin: ours
    what: It joins noisy tables of counts, over the columns of each declared analysis, into one model.
    look: ["#882255", "X"]
  datasynthesizer:
    origin: paper
    what: It learns a Bayesian network from noisy counts.
    look: ["#E69F00", "o"]
  copula_shirley:
    origin: paper
    what: It joins noisy histograms with a vine copula.
    look: ["#0072B2", "s"]
  dpgan:
    origin: paper
    what: This GAN adds noise to its gradients.
    look: ["#009E73", "D"]
  dpctgan:
    origin: paper
    what: This generative adversarial network (GAN) is designed for tables, and adds noise to its gradients.
    look: ["#56B4E9", "^"]
  pategan:
    origin: paper
    what: This GAN learns from the noisy votes of several “teachers”.
    look: ["#CC79A7", "<"]
  patectgan:
    origin: paper
    what: This GAN is designed for tables, and learns from the noisy votes of several “teachers”.
    look: ["#D55E00", "v"]
  mst:
    origin: peer
    what: The maximum spanning tree method (McKenna and others, 2021), from the library smartnoise-synth. It measures a tree of two-way tables.
    look: ["#999933", "h"]
  original:
    origin: control
    what: The sample itself, with its ordinary interval. No synthesizer can be expected to do better.
    look: ["#1A1A1A", "*", "--"]
  parametric:
    origin: control
    what: Copies from a simple model that is fitted without noise.
    look: ["#888888", "p", "--"]

  # The leaderboard runs these as outside functions.
  aim: &dpmm
    origin: peer
    what: The Adaptive and Iterative Mechanism (McKenna and others, 2022), from the library dpmm. It chooses which tables of counts to measure, and is told the columns of the declared analyses.
    look: ["#E69F00", "o"]
    private: "yes"
    guarantee: Zero-concentrated differential privacy, on a public grid, with an equal part of the budget for each copy.
    composition: zcdp
  aim_default:
    <<: *dpmm
    what: The Adaptive and Iterative Mechanism (AIM), aimed at all pairs of columns.
    look: ["#D55E00", "s"]
  aim_fine:
    <<: *dpmm
    what: AIM on all pairs of columns and a fine grid of 32 bins, without tuning.
    look: ["#CC79A7", ">"]
  mst_dpmm:
    <<: *dpmm
    what: The maximum spanning tree method (McKenna and others, 2021), from the library dpmm.
    look: ["#888888", "^"]
  privbayes:
    <<: *dpmm
    what: PrivBayes, from the library dpmm. It learns a Bayesian network from noisy counts.
    look: ["#56B4E9", "v"]
    private: unproven
    guarantee: It is given the same budget as AIM, but its scores are normalised and their sensitivity is not.
  napsu_mq: &napsu_mq
    origin: peer
    what: NAPSU-MQ (Räisä and others, 2023), from the library twinify. It models the noise in the declared tables of counts, and has its own combining rule.
    look: ["#999933", "h"]
    private: "yes"
    guarantee: (ε, δ)-differential privacy for all copies together, by exact Gaussian accounting, with the number of rows public.
    composition: gaussian
  napsu_mq_50:
    <<: *napsu_mq
    what: NAPSU-MQ with 50 copies, and so with ten times the δ.
    look: ["#44AA99", "p"]
  grid: &grid
    origin: control
    what: The original's own rows, moved to the middles of AIM's bins. It has no model and no noise, so it shows what the peers lose by their grid alone.
    look: ["#000000", "x"]
    private: "no"
    guarantee: "None: this control adds no noise."
    composition: none
  grid_fine:
    <<: *grid
    what: The original's own rows, spread over the 32 bins of aim_fine, with no model and no noise.
    look: ["#000000", "+"]

# The methods that make images need only a look.
image_looks:
  dpwgan: ["#004488", "o"]
  dpwgan_calibrated: ["#6699CC", "s"]
  pategan_2018: ["#997700", "^"]
  pategan_private: ["#BB5566", "D"]
  mixture: ["#228833", "v"]

# Any other synthesizer.
yours:
  origin: yours
  what: A function from outside dipstick.
  private: unknown
  guarantee: None that dipstick can vouch for.

# The public tables are described by their credits, in leaderboard/tables.py.
simulations:
  normal: Three simulated, correlated normal columns
  skewed: Three simulated columns, of which two are skewed
  binary: Three simulated, correlated yes-or-no columns
  null_slope: Three simulated normal columns, in which one slope is truly zero
  subgroup: A simulated column, and a subgroup whose percentage of the rows is the number in the name
  rand: RAND Health Insurance Experiment, from the library statsmodels

paper_simulations:
  normal: simulation 1 (normal)
  skewed: simulation 2 (skewed)
  binary: simulation 3 (binary)

estimands:
  mean_y1: mean of Y₁
  mean_y2: mean of Y₂
  mean_y3: mean of Y₃
  intercept: intercept β₀
  slope_y2: slope β₂
  slope_y3: slope β₃

rules: { tp: Tₚ, ts: Tₛ, ts_ppd: Tₛ(PPD), naive: ū }

# Ganev's.
settings:
  balanced: Balanced
  minority_25: Minority 25%
  minority_10: Minority 10%
  majority_25: Majority 25%
  majority_10: Majority 10%
  mixed_minority: Mixed minority
  mixed_majority: Mixed majority

# `Notation` in labels.py says what the keys mean.
measures:
  bias: { label: Bias, scale: signed, decimals: 3, target: 0 }
  relative_bias_pct: { label: Relative bias (%), scale: signed, decimals: 2, target: 0 }
  mc_variance: { label: Monte Carlo variance, scale: positive }
  ubar: { label: Within-copy variance ū, scale: positive }
  b_over_m: { label: Between-copy variance b/m, scale: positive }
  variance: { label: Estimated variance, scale: positive }
  ratio_bias_pct: { label: Ratio bias (%), scale: positive, decimals: 2, target: 100 }
  coverage_pct: &coverage { label: Coverage (%), scale: share, decimals: 1, target: 95 }
  bias_eliminated_coverage_pct: { <<: *coverage, label: Bias-eliminated coverage (%) }
  coverage_lost_to_bias_pct:
    &loss { label: Points of coverage lost to bias, scale: signed, decimals: 1, target: 0 }
  coverage_lost_to_variance_pct: { <<: *loss, label: Points lost to missed variance }
  type_one_error_pct: { label: Type I error (%), scale: signed, decimals: 1, target: 5 }
  interval_width: { label: Interval width, scale: positive }
  relative_width: { label: Width ÷ the original data's, scale: positive, decimals: 2, target: 1 }
