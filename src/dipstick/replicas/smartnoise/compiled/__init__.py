"""What numba compiles for the CPU, for one model at a time.

The networks of DPGAN and PATE-GAN are so small that torch spends most of a step between its
operations. Here one call trains a model for many steps, within the core's cache, and a batch is
(features, rows). The CTGANs keep their stacked steps, and only their networks are compiled. The
weights are the stacked engines' own tensors, in float32.
"""
