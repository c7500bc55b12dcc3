"""PATE-CTGAN's steps, on the compiled networks."""

from typing import ClassVar

from dipstick.synthesizers.compiled.optimisers import CompiledAdam
from dipstick.synthesizers.smartnoise.compiled.ctgan_discriminator import CompiledDiscriminator
from dipstick.synthesizers.smartnoise.compiled.ctgan_generator import CompiledGenerator
from dipstick.synthesizers.smartnoise.ctgan_networks import Parts
from dipstick.synthesizers.smartnoise.patectgan import PatectganRun


class CompiledPatectgan(PatectganRun):
    parts: ClassVar = Parts(CompiledGenerator, CompiledDiscriminator, CompiledAdam)


fit = CompiledPatectgan.fit
