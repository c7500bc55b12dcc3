- { formula: "ndisease ~ age + sex + health", family: gaussian, robust: true }
- { formula: "physlim ~ age + sex + educdec", family: binomial, robust: true }
- { formula: "ndisease ~ coin", family: gaussian, robust: true }
- name: black=no
  subgroup: { black: "no" }
  formula: mdu ~ lc + ndisease + age
  family: poisson
  robust: true
- name: black=yes
  subgroup: { black: "yes" }
  formula: mdu ~ lc + ndisease + age
  family: poisson
  robust: true
