# The fast GAN engines on a CPU. This OpenBLAS build of torch is half the size of the MKL build.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch=2.13.0=cpu_generic*
  - libblas=3.11.0=*openblas
  - libopenblas=0.3.34
  - mpmath=1.4.1
  - numba=0.68.0
  - llvmlite=0.50.0
  - numpy=2.4.6
  - scipy=1.17.1
  - pip
  - pip:
      - absl-py==2.5.1
      - attrs==23.2.0
      - dm-tree==0.1.10
      - dp-accounting==0.6.0
      - wrapt==2.5.2
