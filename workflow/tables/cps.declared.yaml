- formula: log(wage) ~ education + experience + I(experience**2) + ethnicity
  family: gaussian
  robust: true
- { formula: "wage ~ 1", family: gaussian, robust: true }
- { formula: "wage ~ education + experience", family: quantile, quantile: 0.5 }
- { formula: "log(wage) ~ coin", family: gaussian, robust: true }
