"""What the engines that numba compiles for the CPU share: random draws, products and optimisers."""
