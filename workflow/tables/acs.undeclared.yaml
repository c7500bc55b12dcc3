- { formula: "POVPIP ~ EDU * SEX + AGEP", family: gaussian, robust: true }
- { formula: "POVPIP ~ coin", family: gaussian, robust: true }
- name: RAC1P=1
  subgroup: { RAC1P: "1" }
  formula: PINCP_DECILE ~ EDU + SEX
  family: gaussian
  robust: true
- name: RAC1P=2
  subgroup: { RAC1P: "2" }
  formula: PINCP_DECILE ~ EDU + SEX
  family: gaussian
  robust: true
