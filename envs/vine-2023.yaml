# COPULA-SHIRLEY's setting `old_bb7`. This build of the vine library crashes under NumPy 2.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - llvmlite==0.50.0
      - numba==0.68.0
      - numpy==1.26.4
      - packaging==26.4
      - pybind11==3.1.0
      - pyvinecopulib==0.6.4
      - scipy==1.17.1
      - setuptools-scm==10.3.4
      - vcs-versioning==2.6.0
