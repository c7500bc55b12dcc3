"""DP-CTGAN's steps, on the compiled networks and with compiled normal draws."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from dipstick.synthesizers.smartnoise import DPCTGAN
from dipstick.synthesizers.smartnoise.compiled import draws
from dipstick.synthesizers.smartnoise.compiled.ctgan_discriminator import CompiledDiscriminator
from dipstick.synthesizers.smartnoise.compiled.ctgan_generator import CompiledGenerator
from dipstick.synthesizers.smartnoise.compiled.layers import CompiledAdam
from dipstick.synthesizers.smartnoise.ctgan_networks import Parts
from dipstick.synthesizers.smartnoise.dpctgan import DpctganRun
from dipstick.synthesizers.smartnoise.encoding import Encoding


class CompiledDpctgan(DpctganRun):
    parts: ClassVar = Parts(CompiledGenerator, CompiledDiscriminator, CompiledAdam)

    def __init__(
        self, method: DPCTGAN, encoding: Encoding, data: Tensor, rngs: Sequence[np.random.Generator]
    ) -> None:
        super().__init__(method, encoding, data, rngs)
        (stream,) = map(draws.new_stream, rngs)

        def normal(*shape: int) -> Tensor:
            return torch.from_numpy(draws.normal(stream, 1, math.prod(shape))).view(1, *shape)

        self.streams.normal = normal  # type: ignore[method-assign]


fit = CompiledDpctgan.fit
