- { formula: "education ~ experience + region + smsa", family: gaussian, robust: true }
- { formula: "parttime ~ education + ethnicity + smsa", family: binomial, robust: true }
- { formula: "education ~ coin", family: gaussian, robust: true }
- name: ethnicity=cauc
  subgroup: { ethnicity: "cauc" }
  formula: log(wage) ~ education + experience
  family: gaussian
  robust: true
- name: ethnicity=afam
  subgroup: { ethnicity: "afam" }
  formula: log(wage) ~ education + experience
  family: gaussian
  robust: true
