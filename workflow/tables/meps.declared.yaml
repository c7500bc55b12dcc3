- formula: insurance ~ age + selfemp + married + gender + ethnicity
  family: binomial
  robust: true
- { formula: "region ~ age + ethnicity", family: multinomial }
- { formula: "insurance ~ coin", family: binomial, robust: true }
