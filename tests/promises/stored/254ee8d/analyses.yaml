declared:
  - ill ~ y + C(dose)
  - { formula: "`@visits` ~ I(born - 1975)", family: poisson, robust: true, name: visits }
  - formula: y ~ log(`blood sugar` + 1) + I(seen - '2020-01-01')
    subgroup: { born: { minimum: 1960 } }
