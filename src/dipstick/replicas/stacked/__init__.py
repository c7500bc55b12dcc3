"""Train many small, independent networks at once, in batched matrix products.

Every tensor's first axis runs over the models of a stack, and no operation mixes them. A batch is
(models, features, rows): with rows innermost, even a layer of two units fills the vector lanes.
Gradients are written out by hand, because clipping needs each layer's inputs and deltas anyway.
A *slope* is the derivative of the loss with respect to a batch of values; a *delta* is the slope
at a linear layer's output.
"""
