"""Nombo and Charest's conclusions, in our words, as tests on cells that their tables print.

Cells are at ε = 2.5, the least budget of all six synthesizers, unless the claim names another.
Every published value passes its test, except where an erratum is declared.
"""

from dataclasses import dataclass

from dipstick.papers.claims.evidence import Range
from dipstick.papers.nombo_charest.report.verdicts import LOWEST_NEAR_NOMINAL


@dataclass(frozen=True)
class Check:
    measure: str
    test: Range
    rule: str
    synthesizer: str
    simulation: str = "normal"
    estimand: str = "mean_y1"
    epsilon: float = 2.5


@dataclass(frozen=True)
class Claim:
    text: str
    checks: list[Check]
    ablation: str = ""
    """A variant. It explains a failed check if it passes the same test."""
    erratum: bool = False
    """Explains a failed check if the published value fails too, and ours is within its margin."""


# What is claimed of a cell: a measure, its range and a rule.
ACCURATE = "ratio_bias_pct", Range(67, 150), "tp"  # within a factor of 1.5
FAR_TOO_SMALL = "ratio_bias_pct", Range(high=67), "tp"
FAR_TOO_LARGE = "ratio_bias_pct", Range(low=1000), "tp"
SIMPLE_RULES_TOO_SMALL = "ratio_bias_pct", Range(high=100), "ts_ppd"  # the largest of the three
COVERS = "coverage_pct", Range(low=LOWEST_NEAR_NOMINAL), "tp"
UNDERCOVERS = "coverage_pct", Range(high=LOWEST_NEAR_NOMINAL), "tp"
UNBIASED = "relative_bias_pct", Range(-5, 5), ""
BIASED = "relative_bias_pct", Range(-5, 5, outside=True), ""
ERRATIC = "mc_variance", Range(low=0.1), ""
STEADY = "mc_variance", Range(high=0.001), ""

CLAIMS = [
    Claim(  # Section 5; Tables 3, 4, 7 and 11
        "With COPULA-SHIRLEY, Tₚ gets the variance of a mean right, and its intervals cover.",
        [
            Check(*COVERS, "copula_shirley"),
            Check(*COVERS, "copula_shirley", "binary"),
            Check(*ACCURATE, "copula_shirley"),
            Check(*ACCURATE, "copula_shirley", "skewed", "mean_y3"),
        ],
    ),
    Claim(  # Sections 1 and 5; Tables 3, 6, 9 and 10
        "With DPGAN and PATE-GAN, Tₚ gets the variance right, even of a biased estimate.",
        [
            Check(*ACCURATE, "dpgan"),
            Check(*ACCURATE, "dpgan", "normal", "slope_y2"),
            Check(*ACCURATE, "pategan", "binary"),
            Check(*BIASED, "pategan", "binary"),
        ],
    ),
    Claim(  # Sections 4.1.2 and 5; Tables 3 and 4
        "With DataSynthesizer, Tₚ fails for a continuous mean unless privacy is given up.",
        [
            Check(*UNDERCOVERS, "datasynthesizer"),
            Check(*FAR_TOO_SMALL, "datasynthesizer"),
            Check(*ACCURATE, "datasynthesizer", epsilon=5e6),
        ],
    ),
    Claim(  # Sections 4.1.2, 4.3.2 and 5; Tables 4 and 11
        "With DP-CTGAN and PATE-CTGAN, Tₚ's intervals cannot be relied on.",
        [Check(*UNDERCOVERS, "dpctgan", "binary"), Check(*UNDERCOVERS, "patectgan")],
        ablation="unseeded_copies",
    ),
    Claim(  # Section 4.1.2; Table 3
        "The rules that ignore the spread between copies understate the variance.",
        [
            Check(*SIMPLE_RULES_TOO_SMALL, name)
            for name in ("copula_shirley", "datasynthesizer", "dpgan")
        ],
    ),
    Claim(  # Section 4.3.2; Tables 6 and 10
        "At the least budget, Tₚ vastly overstates the variance of DataSynthesizer's proportions "
        "and slopes.",
        [
            Check(*FAR_TOO_LARGE, "datasynthesizer", "binary", epsilon=0.005),
            Check(*FAR_TOO_LARGE, "datasynthesizer", "normal", "slope_y2", 0.005),
        ],
        ablation="frozen_seeds",
    ),
    Claim(  # Sections 4.1.3 and 5; Table 5
        "On normal data, COPULA-SHIRLEY keeps a slope that DataSynthesizer and the CTGANs bias.",
        [
            Check(*UNBIASED, "copula_shirley", "normal", "slope_y2"),
            Check(*BIASED, "datasynthesizer", "normal", "slope_y2"),
            Check(*BIASED, "dpctgan", "normal", "slope_y2"),
            Check(*BIASED, "patectgan", "normal", "slope_y2"),
        ],
    ),
    Claim(  # Section 4.2; Table 8
        "COPULA-SHIRLEY's slopes are nearly unbiased, to within 5%, on skewed data too.",
        [
            Check(*UNBIASED, "copula_shirley", "skewed", "slope_y2"),
            Check(*UNBIASED, "copula_shirley", "skewed", "slope_y3"),
        ],
        erratum=True,
    ),
    Claim(  # Section 5; Table 2
        "DPGAN's estimates vary far more than COPULA-SHIRLEY's.",
        [Check(*ERRATIC, "dpgan"), Check(*STEADY, "copula_shirley")],
    ),
]
