# The published cells that suggested our settings, and those that suggested a hypothesis. A cell is on
# a list if it has one of the given values in every column of some entry.
#
# Each list was fixed before its models ran, and its cells never count as evidence.

# Full-size trials were compared with these while we chose the likely originals.
settings:
  - { published_model: [published_dpwgan], setting: [balanced, majority_10] }
  - { published_model: [published_dpwgan], setting: [minority_10], epsilon: [5, 15, .inf] }
  - { published_model: [published_dpwgan], setting: [minority_25], epsilon: [.inf] }
  - published_model: [published_pategan]
    setting: [balanced, majority_10]
    epsilon: [0.5, 5]
    teachers: [10]
  - { published_model: [published_pategan], setting: [minority_10], epsilon: [5], teachers: [10] }
  - { published_model: [published_pategan], setting: [balanced], epsilon: [5], teachers: [1] }

hypotheses:
  # An early stop: the sizes that an untrained generator's equal classes come close to.
  - published_model: [published_dpwgan]
    setting: [majority_25]
    epsilon: [0.5]
    measure: [size_rmse]
