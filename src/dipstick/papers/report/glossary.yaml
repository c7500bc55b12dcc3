# What each name in the results stands for. A built-in method states its own guarantee.
synthesizers:
  tailored:
    origin: ours
    what: It measures, with noise, what the declared analyses and common models need, and makes rows that agree with those measurements.
  moments:
    origin: ours
    what: It draws rows from noisy means and covariances, within each combination of the categorical columns.
  marginals:
    origin: ours
    what: It joins noisy tables of counts, over the columns of each declared analysis, into one model.
  datasynthesizer:
    origin: paper
    what: It learns a Bayesian network from noisy counts.
  copula_shirley:
    origin: paper
    what: It joins noisy histograms with a vine copula.
  dpgan:
    origin: paper
    what: This GAN adds noise to its gradients.
  dpctgan:
    origin: paper
    what: This generative adversarial network (GAN) is designed for tables, and adds noise to its gradients.
  pategan:
    origin: paper
    what: This GAN learns from the noisy votes of several “teachers”.
  patectgan:
    origin: paper
    what: This GAN is designed for tables, and learns from the noisy votes of several “teachers”.
  mst:
    origin: peer
    what: The maximum spanning tree method (McKenna and others, 2021), from the library smartnoise-synth. It measures a tree of two-way tables.
  original:
    origin: control
    what: The sample itself, with its ordinary interval. No synthesizer can be expected to do better.
  parametric:
    origin: control
    what: Copies from a simple model that is fitted without noise.

  # The leaderboard runs these as outside functions.
  aim: &dpmm
    origin: peer
    what: The Adaptive and Iterative Mechanism (McKenna and others, 2022), from the library dpmm. It chooses which tables of counts to measure, and is told the columns of the declared analyses.
    private: "yes"
    guarantee: Zero-concentrated differential privacy, on a public grid, with an equal part of the budget for each copy.
    composition: zcdp
  aim_default:
    <<: *dpmm
    what: The Adaptive and Iterative Mechanism (AIM), aimed at all pairs of columns.
  aim_fine:
    <<: *dpmm
    what: AIM on all pairs of columns and a fine grid of 32 bins, without tuning.
  mst_dpmm:
    <<: *dpmm
    what: The maximum spanning tree method (McKenna and others, 2021), from the library dpmm.
  privbayes:
    <<: *dpmm
    what: PrivBayes, from the library dpmm. It learns a Bayesian network from noisy counts.
    private: unproven
    guarantee: It is given the same budget as AIM, but its scores are normalised and their sensitivity is not.
  napsu_mq: &napsu_mq
    origin: peer
    what: NAPSU-MQ (Räisä and others, 2023), from the library twinify. It models the noise in the declared tables of counts, and has its own combining rule.
    private: "yes"
    guarantee: (ε, δ)-differential privacy for all copies together, by exact Gaussian accounting, with the number of rows public.
    composition: gaussian
  napsu_mq_50:
    <<: *napsu_mq
    what: NAPSU-MQ with 50 copies, and so with ten times the δ.

# The public tables are described by their credits, in leaderboard/tables.py.
simulations:
  normal: Three simulated, correlated normal columns
  skewed: Three simulated columns, of which two are skewed
  binary: Three simulated, correlated yes-or-no columns
  null_slope: Three simulated normal columns, in which one slope is truly zero
  subgroup: A simulated column, and a subgroup whose percentage of the rows is the number in the name
  rand: RAND Health Insurance Experiment, from the library statsmodels
