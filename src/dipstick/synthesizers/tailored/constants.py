"""Every number that `tailored` could have set otherwise. No guarantee of privacy rests on them.

benchmarks/choose_constants.py tries other values on the tables that docs/tailored.md names.
"""

# Shares of the budget's μ². All that is left goes to the main sum.
COUNT_SHARE = 0.005
RECOUNT_SHARE = 0.04
"""Spent only if the first count is drowned."""
UNITS_SHARE = 0.005
ZOOM_SHARE = 0.03
DEPTH_SHARES = (0.12, 0.26, 0.22, 0.16, 0.12, 0.12)
"""How the zoom's share is spread over its depths. Few columns reach the last ones."""
MARGINS_SHARE = 0.09
DEPENDENCE_SHARE = 0.08
PILOT_SHARE = 0.03
PROBE_SHARE = 0.04
CROSSTABS_SHARES, CHOOSING = (0.67, 0.48), 0.1
"""Spent only while cross-tabulations stand out: at most the first if the main sum has budget to
spare, and the second if it has none. Then the part of that which goes to choosing them."""
UNREST_SHARE, SIZES_SHARE = 0.04, 0.01
"""Spent only on people: how much their rows differ, and how many they have under a loose bound."""

# Each column alone.
BRANCHES = 32
MOST_FOLLOWED = 24
"""The cells of a column that are split at one depth."""
MOST_EXACT = 32
"""A column with at most this many possible values gets a bin for each."""
BIN_WIDTH = 0.125
"""On the axis: an eighth of the column's scale at its centre, and 13% of the distance far out."""
CELL_GROWTH, WIDEST_CELL = 1.1, 1.0
"""A cell is one bin at the centre and two at CELL_GROWTH, and then grows to WIDEST_CELL."""
FULLEST_CELL = 0.02
"""A bin in which the zoom found this share of the rows is a cell of its own."""
THRESHOLD = 3.3
"""In standard deviations, for heaps and missing values: noise passes it once in 2,000 tries."""
SHOULDER, FAR = 1.2, 2.0
"""Positions on the axis: about 1.5 and 3.6 times the column's scale from its centre."""
FREE, RISING, STRAIGHT = 10.0, 1.0, 0.4
"""How much the log density may bend: in general, upward beyond the shoulder, and far out."""
KEPT_SLOPE, LEAST_FALL = 0.6, 1.0
"""Past the evidence, the share of its slope that a log density keeps, and its least fall."""
ROUGHNESS = 0.3
"""How far a true count may lie from the smooth curve, as a share of it."""

# The pool.
LEAST_ROWS = 10
POOL_ROWS, POOL_PER_ROW = (12_000, 80_000), 2
"""The limits on the pool's rows, and their number for each real row. The first pool has half."""
FIRST_CHANCE, SECOND_CHANCE = 0.02, 0.001
"""The share of levels that are drawn regardless of the other columns, in the two pools."""
MOST_CONTRASTS, CONTRASTS_IN_ALL = 24, 600
"""The levels that have a dependence of their own: in one column, and in all."""
CLASS_WIDTH = 0.4
"""In normal scores, so that the tails are cut finely."""
OUTERMOST = 3.0
OWN_CLASS = 0.04
"""A value with this share of the rows is a class of its own."""
CONSTANT_WEIGHT = 2
"""The means of the scores are measured as products with a constant, worth this many columns."""
FITTING_ROWS, LINK_TOLERANCE, LINK_STEPS = 2500, 0.008, 40
"""For fitting each link of the chain."""
RIDGE = 10
"""A prior variance of 1/RIDGE for each slope, which counts where a correlation is in doubt."""
MOST_REDRAWS = 10
LEAST_SURVIVORS = 0.25
"""Of the rows that were asked for. With fewer, the copies are mostly repeats."""

PANEL_ROWS, PEOPLE_A_FEATURE = 150_000, 20
"""The most rows in a pool of people, and the fewest of its people for each general feature."""
PANEL_REFITS, EVEN_ENOUGH = 2, 2.0
"""A weight has several rows to mend at once, so a panel's chain is refitted up to this often,
until the pool is no larger than that many times its effective size."""
UNREST_ROUNDS, LEAST_UNREST = (6, 3), 0.003
"""The trials by which people get their unrest, at first and after a refit;
and a mean square that is as good as none."""
STEADY = 0.02
"""If less of a column's variance is within people, some of them keep their first value."""
RARE_ORDER = 0.1
"""A value of the order with less than this share of the usual count is taken for noise."""

# The cross-tabulations.
ROWS_A_CROSSTAB, CROSSTABS_A_COLUMN = 50, 5
"""Their number is at most (rows·μ/ROWS_A_CROSSTAB)^¾, and this many for each column."""
ROUNDS, USES_A_ROUND = 9, 2
"""The pool learns after each round, in which a column may be chosen this often."""
BARS, WORTHWHILE = (20, 2), 8
"""Times √rows: the score that the first must beat, and any later one. The rounds also end once
their mean doubt is below WORTHWHILE."""
SLACK, CELL_COST = 0.8, 0.1
"""In units of the noise: the error in a cell that does not count, and the handicap for a cell."""
SPLIT_POINTS, FINEST = 8, 0.01
"""A bin of so few values is split into them. A fine class holds about this share of the rows."""
COARSENESSES, TRIPLES = (128, 24, 8, 3), ((3, 3), (24, 3), (24, 8))
"""The groups that a column may have in a pair; and in a triple, one column and the other two."""
CELLS_A_NOISE, MOST_OFFERS, OFFERS_WORK = 1.2, 5000, 1e9
"""The most cells, times rows/noise; and the most on offer, alone and times the rows."""
LEAST_MARK, BLURS, EDGE_BONUS = 0.03, (0.02, 0.25), 5
"""The least share of a level that may have an edge; the share of its rows that the pool then has on
the wrong side; and what each of those adds to the score."""
TWINNED = 0.5
"""Two columns of many groups nearly determine each other if this share of their cells is empty."""
EMPTY_CHANCES, NEIGHBOURLY = (0.98, 0.8), 2.0
"""The chance at which a cell is taken for empty: in general, and at an edge, where half should be.
Then what an empty neighbour adds to the log odds."""
EMPTY_LOGIT, EMPTY_RIDGE = 6, 0.03
"""What an empty cell's logit starts from, below zero, and the factor on its ridge."""
CROSSTAB_DOUBT, CELL_FLOOR, RAKING_RIDGE = 6, 5, 3
"""A cell's prior doubt is the first times the root of its table's. Its ridge is at least the second
over the synthetic rows, which cannot be fitted more closely, and raking multiplies it."""
NETWORK_RIDGE, SLOPE_FLOOR = 100, 0.03
"""As RIDGE; and a least ridge, so that rough correlations give way to exact counts."""
NETWORK_ROWS, NETWORK_STEPS = (6000, 14_000), 10
"""The limits on the rows that the network is fitted to, and the steps of each fit."""
RAKES, FRESH_SWEEPS = (3, 16), 1
"""The sweeps of raking after a round, and for the pool; and those that make repeated rows fresh."""

# The features.
SMOOTH = range(1, 9)
"""The degrees that say how two columns are related. Higher ones follow a sharp edge."""
BLOCKS = (
    *((degree,) for degree in SMOOTH[1:]),
    *((1, 2), (1, 1, 1), (1, 3), (2, 2), (1, 1, 2), (1, 4), (2, 3), (1, 5), (1, 1, 3), (1, 2, 2)),
    *((1, 1, 1, 1), (3, 3), (2, 4)),
    *((1, degree) for degree in range(6, 21)),
)
"""The detail, beyond the means and pairs: the products of one shape of each of these degrees."""
FURTHER_COLUMN, ASSOCIATION, RARITY = 0.3, 3.0, 0.05
"""Products are taken in order of total degree. These add degrees: for each column past two, for
columns that are unrelated rather than tied, and for each unit of log kurtosis."""
DETAIL_NOISE = 0.7
"""Features are added until the noise on each has this share of its sampling variance."""
MOST_FEATURES, MOST_WORK = 950, 2e11
"""Beyond the declared scores. The work is the real rows times the square of the features."""
MOST_PARAMETERS = 500
"""Of all declared analyses together."""
LEAST_LEVEL, LEAST_SHAPE, LEAST_HEAP = 0.005, 0.01, 0.12
"""The share of the rows that a level needs to be a feature, and to enter the detail; and that one
value of a number needs to be a shape."""
LEAST_SPREAD = 0.2
"""A level is divided by no less, or its few rows would be long and raise everyone's noise."""
RAREST_PAIR = 5
"""In log kurtosis: a pair of levels that is rarer holds too few rows to show."""
VALUE_KNEE, SHAPE_KNEES, PRODUCT_KNEE = 6.0, (2.0, 3.5), 7.0
"""Where growth turns logarithmic: for a standardised value; for the first shape, and for any
shape once it is orthonormal; and for a product."""
MEANS_WEIGHT = 1.5
CALMING, USUAL_RARITY = 0.15, 2.0
"""The power of its kurtosis by which a product is divided, past this log kurtosis."""
WHITENING_RIDGES, LEAST_VARIANCE = (0.015, 0.15), 0.3
"""For the means and for the rest, so that directions which hardly vary are not magnified."""
TAIL_STARTS, RESIDUAL_STARTS = (2.5, 5.0), (1.25, 2.5)
"""In standard deviations: where the ramps start, for a number and for a residual."""
TAIL_WEIGHT, TAIL_LENGTH = 0.3, 0.7
"""The most that one ramp, and all together, may take of a row's length."""
DETERMINED, MOST_TIED, NEEDED_SLOPE = 0.5, 8, 0.25
"""The R² from which a residual gets ramps; how many may; and the slope of a needed column."""
UNCUT = (0.994, 0.97, 0.8)
"""The share of the rows that are not cut short: in their scores, their core and their detail."""
MOST_LENGTH = (0.25, 0.4, 1.0)
"""The most that each of those may take of an average row's squared length, unless it is last."""
MOST_CORE = 0.5
"""Of the squared length that any one row has left for its core and its detail."""
LEAST_ROOM = 0.6
"""A row that has less length left does not get to widen the next radius."""
FREE_NOISE, MOST_RADIUS = 0.04, 300
"""Noise with this share of the sampling variance goes unnoticed, so no cut need be tighter."""

# Calibration.
LEAST_DOUBT, CORE_DOUBT, DOUBT_DF = 2.0, 4.0, 3
"""A block's least doubt, in sampling variances; the factor on that of the scores, tails and means,
which are too few to tell; and the degrees of freedom with which one departs from its block."""
LEAST_RIDGES = (1e-4, 5e-3)
"""Of a usual feature's variance: for a declared score, and for any other."""
TILT_KNEE, MOST_GROWTH = 0.5, 3.0
"""A weight grows exponentially to e^knee times, and then by at most this many times that."""
TILT_ROUNDS, TILT_STEPS, FIRST_ACCURACY = 3, 50, 0.05
"""A tilt from scratch closes all but that share of its gap, however small the gap is."""
LEAST_WEIGHT = 1e-3
"""Of a row's even weight."""

# Doubt.
PROBES, PROBES_UNCUT, LEAST_RESIDUAL = 160, 0.8, 0.3
"""How many; the share of rows not cut short; and the least spread by which one is divided."""
PROBE_COLUMNS, STEPPED, PROBE_STEPS = (2, 3, 3), 0.4, (0.2, 0.85)
"""How many columns a probe may have; the chance that a number enters by a threshold, and where."""
PANEL_DOUBT = 2.5
"""Times the probes' doubt. They cut the people with most rows, who count most in an analysis."""
WIDEST_GAP = 3.0
"""In robust standard deviations, for a probe."""
REPLICATES, WIDEST_CHANGE = 80, 0.9
TILT_DOUBT = 1.5
"""Along the square of a row's log weight."""
END_ROWS = (20, 4)
"""Times 1/μ: the rows at the end of a column that are a guess, and those that are a wild one."""
MOST_END, UNLIKELY = 0.1, 0.2
"""An end's greatest share; and the most that a row's chance may be, over its chance were the
columns independent, for it to lie at the end of a dependence."""
END_DOUBT, END_SLOPE = 0.95, 0.33
"""By how much an end's weight may err as a whole, and along each other column."""
UNLIKELY_DOUBT = 2.0
"""The same as a whole at the end of a dependence, where the real table may have no rows at all."""
UNSEEN_DOUBT, HEAVIEST_END = 5.0, 0.6
"""The last rows' further doubt: this times their share of the column's variance, up to that."""
RARE_LEVEL, LEVEL_SLOPE, MOST_LEVEL_DOUBT = 0.025, 0.5, 3.0
"""A rarer level is a guess: how far it may err along each other column, and at most as a whole."""
MOST_SIDES = 12
"""With more shapes than this to err along, those slopes are shared out among them."""
SURELY_THERE, SMALL_LEVEL = 2.5, 0.05
"""A level may be empty unless its count is this many times its error, or this share of all."""

# The copies.
COPY_FEATURES, MOST_COPY_FEATURES = 2.0, 700
"""Times rows/(copies × doubt), and at most. With more, a shift would leave few rows any weight."""
BATCH_ROWS, CANDIDATES_A_ROW = 12_000, 2
"""A copy that is too large to take from the weighted table comes in batches of fresh candidates."""
COPY_KNEE, COPY_SPREAD = 50.0, 1.25
"""The knee of a product that copies match; and a factor on its shift, which they fall short of."""
COPY_RIDGE, SQUARES_RIDGE = 0.003, 0.05
"""Of the variance: for the features that a copy matches, and for the squares of its scores."""
UNDECIDED = (1 / 3, 1 / 9, 1 / 27)
"""The share of the candidates that is still open after each stage of choosing."""
LEAST_COPY_WEIGHT = 0.15
"""Of a candidate's common weight, in any copy. A copy with an empty cell can fail to be fitted."""

# What the steward is told.
TAIL_ROWS = 20
"""A term leans on the tail if this many of the table's rows would carry half of its variance."""
MOST_TAIL_SHARE, NEGLIGIBLE = 0.02, 0.3
"""The tail is at most this share of the rows whose influence is more than negligible."""
LEAST_VALUES = 40
"""Times a count's noise. A number that is mostly missing and has fewer values is not located."""
