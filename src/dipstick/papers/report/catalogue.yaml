# Every figure and table of the report. `Item` in catalogue.py says what the keys mean.

# Where the article sets an item, and the folder that holds it in the menu of report.html.
# The article leaves the supplement to that menu, which is sorted by name.
places:
  front: Article and findings
  own: Your tables and synthesizers
  found: Overview
  use: Overview
  agreement: Overview
  nombo_charest: Nombo and Charest
  beyond: New experiments
  ganev: Ganev
  checks: Checks and provenance
  supplement: Supplement

checks:
  Table C1:
    name: controls
    shows: Coverage of the controls
    draw: report.checks:controls
  Table C2:
    name: synthesizers
    shows: Synthesizers and guarantees
    draw: report.checks:synthesizers
  Table C3:
    name: missing
    shows: Skipped and failed cells
    draw: report.checks:missing
  Table C4:
    name: computed
    shows: What computed the coverage study
    draw: report.checks:computed

overview:
  Figure O1:
    name: coverage
    shows: Coverage of Tₚ's 95% intervals against ε
    draw: nombo_charest.figures:headline
    place: found
  Figure O2:
    name: agreement
    shows: Our values against the published
    draw: nombo_charest.figures:published
    place: agreement
  Table O3:
    name: comparison
    shows: Comparison with the published cells
    draw: nombo_charest.tables:published
    place: agreement
  Table S0:
    name: variants
    shows: Variants of the paper's set-up
    draw: nombo_charest.tables:variants
    place: supplement

# Numbered as in the paper. A panel is [estimand, measure, rules, factor].
nombo_charest:
  Table 1:
    simulation: normal
    shows: Bias of the mean of Y₁
    panels: [[mean_y1, bias]]
  Table 2:
    simulation: normal
    shows: Monte Carlo variance of the mean of Y₁
    panels: [{ estimand: mean_y1, measure: mc_variance, factor: 1000 }]
  Table 3:
    simulation: normal
    shows: Ratio bias for the mean of Y₁
    panels: [[mean_y1, ratio_bias_pct, &all [tp, ts, ts_ppd, naive]]]
  Table 4:
    simulation: normal
    shows: Coverage for the mean of Y₁
    panels: [[mean_y1, coverage_pct, *all]]
  Table 5:
    simulation: normal
    shows: Relative bias of the slopes
    panels: [[slope_y2, relative_bias_pct], [slope_y3, relative_bias_pct]]
  Table 6:
    simulation: normal
    shows: Ratio bias for the slope β₂
    panels: [[slope_y2, ratio_bias_pct, *all]]
  Table 7:
    simulation: skewed
    shows: Bias and ratio bias for the means of Y₂ and Y₃
    panels:
      - [mean_y2, bias]
      - [mean_y3, bias]
      - [mean_y2, ratio_bias_pct, [tp]]
      - [mean_y3, ratio_bias_pct, [tp]]
  Table 8:
    simulation: skewed
    shows: Relative bias and ratio bias for the slopes
    panels:
      - [slope_y2, relative_bias_pct]
      - [slope_y3, relative_bias_pct]
      - [slope_y2, ratio_bias_pct, [tp]]
      - [slope_y3, ratio_bias_pct, [tp]]
  Table 9:
    simulation: binary
    shows: Relative bias of the mean of Y₁
    panels: [[mean_y1, relative_bias_pct]]
  Table 10:
    simulation: binary
    shows: Ratio bias for the mean of Y₁
    panels: [[mean_y1, ratio_bias_pct, *all]]
  Table 11:
    simulation: binary
    shows: Coverage of Tₚ for the mean of Y₁
    panels: [[mean_y1, coverage_pct, [tp]]]
  Figure 1: &components
    simulation: normal
    shows: Components of Tₚ and densities of q̄ for the mean of Y₁
    panels: [[mean_y1, ubar], [mean_y1, b_over_m]]
    densities: mean_y1
  Figure 2:
    simulation: normal
    shows: Tₚ, its components and the true variance for the slope β₂
    panels:
      - [slope_y2, ubar]
      - [slope_y2, b_over_m]
      - [slope_y2, variance, [tp]]
      - [slope_y2, mc_variance]
  Figure 3:
    simulation: skewed
    shows: Components of Tₚ for the means of Y₂ and Y₃
    panels: [[mean_y2, ubar], [mean_y2, b_over_m], [mean_y3, ubar], [mean_y3, b_over_m]]
  Figure 4:
    <<: *components
    simulation: binary

# For every estimand of the paper's simulations. A panel is [measure, rules].
supplement:
  Table:
    shows: Every measure for the {}
    panels:
      - [bias]
      - [relative_bias_pct]
      - [mc_variance]
      - [ubar]
      - [b_over_m]
      - [ratio_bias_pct, *all]
      - [coverage_pct, *all]
      - [bias_eliminated_coverage_pct, *all]
      - [interval_width, *all]
      - [coverage_lost_to_bias_pct, [tp]]
      - [coverage_lost_to_variance_pct, [tp]]
  Figure:
    shows: Variances and densities of q̄ for the {}
    panels: [[ubar], [b_over_m], [variance, [tp]], [mc_variance]]

# Each is drawn by the function of its name in nombo_charest/experiments.py.
experiments:
  Figure N1:
    name: causes
    shows: "Why Tₚ fails: coverage lost to bias and to missed variance"
    variants: [public_bounds, frozen_seeds, one_fit, copies, null_slope]
  Figure N2:
    name: ablations
    shows: What the bounds, the seeds and separate fits do to Tₚ
    variants: [public_bounds, frozen_seeds, one_fit]
  Figure N3:
    name: copies
    shows: "How many copies: coverage and width against m"
    variants: [copies]
  Figure N4:
    name: null_slope
    shows: Type I error for a slope that is truly zero
    variants: [null_slope]
  Figure N5:
    name: real_data
    shows: "Real data: the RAND Health Insurance Experiment"
    variants: [real_data]
  Figure N6:
    name: subgroup
    shows: Coverage and width for the mean of a shrinking subgroup
    variants: [subgroup]

# Numbers are the paper's, and letters are our additions. An item shows all seven settings unless it
# lists some, and its function is in tables.py or figures.py of ganev/report.
ganev:
  Table 1:
    shows: Errors by ε, balanced classes
    function: by_budget
    settings: [balanced]
  Table 2:
    shows: Errors by number of teachers, balanced classes
    function: by_teachers
    settings: [balanced]
  Table 3:
    shows: Errors by ε, one minority class
    function: by_budget
    settings: &minority [minority_25, minority_10]
  Table 4:
    shows: Errors by ε, one majority class
    function: by_budget
    settings: &majority [majority_25, majority_10]
  Table 5:
    shows: Errors by ε, mixed class sizes
    function: by_budget
    settings: &mixed [mixed_minority, mixed_majority]
  Table 6:
    shows: Errors by number of teachers, imbalanced
    function: by_teachers
    settings: &imbalanced
      [minority_25, minority_10, majority_25, majority_10, mixed_minority, mixed_majority]
  Table A:
    shows: Comparison with the published cells
    function: published
  Table B:
    shows: Methods, guarantees and missing fits
    function: methods
  Table C5:
    shows: What computed the study of class sizes
    function: computed
    place: checks
  Table D:
    shows: What becomes of the thinned class
    function: small_class
    settings: *minority
  Figure 1:
    shows: Size and recall by class, one minority class
    function: by_budget
    settings: *minority
  Figure 2:
    shows: Size and recall by class, one majority class
    function: by_budget
    settings: *majority
  Figure 3:
    shows: Size and recall relative to real, mixed class sizes
    function: relative
    settings: *mixed
  Figure 4:
    shows: Size and recall by number of teachers
    function: by_teachers
    settings: *imbalanced
  Figure 5:
    shows: Size RMSE and recall TRMSE against ε
    function: trade_off
  Figure 6:
    shows: Size and recall by class, balanced classes
    function: by_budget
    settings: [balanced]
  Figure 7:
    shows: Size and recall by number of teachers, balanced
    function: by_teachers
    settings: [balanced]
  Figure A:
    shows: Class size against length of training
    function: training
  Figure D:
    shows: The thinned class against ε
    function: small_class
    settings: *minority

leaderboard:
  Figure L:
    name: leaderboard
    shows: Do the intervals cover, and how wide are they?
    draw: leaderboard.report:exhibit
    place: use
    group: leaderboard
    needs: [leaderboard.csv]

equivalence:
  Figure E1:
    name: margins
    shows: The fast engines against the libraries
    draw: engines:exhibit
    place: front
    group: equivalence
    study: equivalence
