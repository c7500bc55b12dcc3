- { formula: "health ~ age + limit + insurance", family: binomial, robust: true }
- { formula: "family ~ age + married + region", family: gaussian, robust: true }
- { formula: "family ~ coin", family: gaussian, robust: true }
- name: ethnicity=cauc
  subgroup: { ethnicity: "cauc" }
  formula: insurance ~ age + married + gender
  family: binomial
  robust: true
- name: ethnicity=afam
  subgroup: { ethnicity: "afam" }
  formula: insurance ~ age + married + gender
  family: binomial
  robust: true
- name: ethnicity=other
  subgroup: { ethnicity: "other" }
  formula: insurance ~ age + married + gender
  family: binomial
  robust: true
