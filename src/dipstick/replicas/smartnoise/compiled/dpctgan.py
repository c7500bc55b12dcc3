"""DP-CTGAN's steps, on the compiled networks and with compiled normal draws."""

from typing import ClassVar

from dipstick.replicas.compiled.optimisers import CompiledAdam
from dipstick.replicas.compiled.streams import compiled_streams
from dipstick.replicas.smartnoise.compiled.ctgan_discriminator import CompiledDiscriminator
from dipstick.replicas.smartnoise.compiled.ctgan_generator import CompiledGenerator
from dipstick.replicas.smartnoise.ctgan_networks import Parts
from dipstick.replicas.smartnoise.dpctgan import DpctganRun


class CompiledDpctgan(DpctganRun):
    parts: ClassVar = Parts(
        CompiledGenerator, CompiledDiscriminator, CompiledAdam, compiled_streams
    )


fit = CompiledDpctgan.fit
