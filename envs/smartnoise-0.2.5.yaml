# An old release, for workflow/peers/old_smartnoise.py. It does not install on a newer Python.
channels:
  - conda-forge
dependencies:
  - python=3.8
  - pip
  - pytorch=1.10.2=cpu*
  - torchvision=0.11.3=cpu*
  - numpy=1.19.5
  - scikit-learn=0.24.2
  - scipy=1.9.1
  - pandas=1.1.4
  - pip:
      - ctgan==0.4.3
      - opacus==0.14.0
      - opendp==0.3.0
      - packaging==26.2
      - psutil==5.9.8
      - rdt==0.5.3
      - smartnoise-synth==0.2.5
