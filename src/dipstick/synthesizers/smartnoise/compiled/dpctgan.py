"""DP-CTGAN's steps, on the compiled networks and with compiled normal draws."""

from typing import ClassVar

from dipstick.synthesizers.compiled.optimisers import CompiledAdam
from dipstick.synthesizers.compiled.streams import compiled_streams
from dipstick.synthesizers.smartnoise.compiled.ctgan_discriminator import CompiledDiscriminator
from dipstick.synthesizers.smartnoise.compiled.ctgan_generator import CompiledGenerator
from dipstick.synthesizers.smartnoise.ctgan_networks import Parts
from dipstick.synthesizers.smartnoise.dpctgan import DpctganRun


class CompiledDpctgan(DpctganRun):
    parts: ClassVar = Parts(
        CompiledGenerator, CompiledDiscriminator, CompiledAdam, compiled_streams
    )


fit = CompiledDpctgan.fit
