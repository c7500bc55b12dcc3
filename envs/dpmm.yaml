# AIM, MST and PrivBayes for the leaderboard. numba compiles their optimiser.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - cloudpickle==3.1.3
      - Deprecated==1.3.1
      - disjoint-set==0.7.4
      - dpmm==0.1.9
      - joblib==1.6.0
      - llvmlite==0.50.0
      - networkx==2.8.8
      - numba==0.68.1
      - numpy==1.26.4
      - opendp==0.12.1
      - pandas==2.1.0
      - python-dateutil==4.0.0
      - pytz==2026.6
      - scikit-learn==1.5.0
      - scipy==1.17.1
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
      - tzdata==2026.6
      - wrapt==2.5.2
