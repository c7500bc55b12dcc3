# Nombo and Charest's conclusions, in our words, as tests on cells that their tables print.
# A test is [claim, synthesizer, simulation, estimand, ε]. Unless it says otherwise, it is of the
# mean of Y₁ on normal data at ε = 2.5, the least budget of all six synthesizers.
# Every published value passes its test, except where an erratum is declared.

# Section 5; Tables 3, 4, 7 and 11
- text: With COPULA-SHIRLEY, Tₚ gets the variance of a mean right, and its intervals cover.
  tests:
    - [covering, copula_shirley]
    - [covering, copula_shirley, binary]
    - [accurate, copula_shirley]
    - [accurate, copula_shirley, skewed, mean_y3]

# Sections 1 and 5; Tables 3, 6, 9 and 10
- text: With DPGAN and PATE-GAN, Tₚ gets the variance right, even of a biased estimate.
  tests:
    - [accurate, dpgan]
    - [accurate, dpgan, normal, slope_y2]
    - [accurate, pategan, binary]
    - [biased, pategan, binary]

# Sections 4.1.2 and 5; Tables 3 and 4
- text: With DataSynthesizer, Tₚ fails for a continuous mean unless privacy is given up.
  tests:
    - [undercovering, datasynthesizer]
    - [far_too_small, datasynthesizer]
    - [accurate, datasynthesizer, normal, mean_y1, 5000000]

# Sections 4.1.2, 4.3.2 and 5; Tables 4 and 11
- text: With DP-CTGAN and PATE-CTGAN, Tₚ's intervals cannot be relied on.
  tests:
    - [undercovering, dpctgan, binary]
    - [undercovering, patectgan]
  ablation: unseeded_copies

# Section 4.1.2; Table 3
- text: The rules that ignore the spread between copies understate the variance.
  tests:
    - [simple_rules_too_small, copula_shirley]
    - [simple_rules_too_small, datasynthesizer]
    - [simple_rules_too_small, dpgan]

# Section 4.3.2; Tables 6 and 10
- text: At the least budget, Tₚ vastly overstates the variance of DataSynthesizer's proportions and slopes.
  tests:
    - [far_too_large, datasynthesizer, binary, mean_y1, 0.005]
    - [far_too_large, datasynthesizer, normal, slope_y2, 0.005]
  ablation: frozen_seeds

# Sections 4.1.3 and 5; Table 5
- text: On normal data, COPULA-SHIRLEY keeps a slope that DataSynthesizer and the CTGANs bias.
  tests:
    - [unbiased, copula_shirley, normal, slope_y2]
    - [biased, datasynthesizer, normal, slope_y2]
    - [biased, dpctgan, normal, slope_y2]
    - [biased, patectgan, normal, slope_y2]

# Section 4.2; Table 8
- text: COPULA-SHIRLEY's slopes are nearly unbiased, to within 5%, on skewed data too.
  tests:
    - [unbiased, copula_shirley, skewed, slope_y2]
    - [unbiased, copula_shirley, skewed, slope_y3]
  erratum: true

# Section 5; Table 2
- text: DPGAN's estimates vary far more than COPULA-SHIRLEY's.
  tests:
    - [erratic, dpgan]
    - [steady, copula_shirley]
