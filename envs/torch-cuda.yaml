# The fast GAN engines on an NVIDIA GPU. torch.compile builds its launchers with the C compiler.
# This torch is built for CUDA 13, which needs NVIDIA's driver 580 or later.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - c-compiler=1.11.0
  - numba=0.68.0
  - llvmlite=0.50.0
  - numpy=2.4.6
  - scipy=1.17.1
  - pip
  - pip:
      - torch==2.11.0
      - absl-py==2.5.1
      - attrs==23.2.0
      - dm-tree==0.1.10
      - dp-accounting==0.6.0
      - mpmath==1.3.0
      - wrapt==2.5.2
