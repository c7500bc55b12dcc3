"""PATE-CTGAN's steps, on the compiled networks."""

from typing import ClassVar

from dipstick.replicas.compiled.optimisers import CompiledAdam
from dipstick.replicas.smartnoise.compiled.ctgan_discriminator import CompiledDiscriminator
from dipstick.replicas.smartnoise.compiled.ctgan_generator import CompiledGenerator
from dipstick.replicas.smartnoise.ctgan_networks import Parts
from dipstick.replicas.smartnoise.patectgan import PatectganRun


class CompiledPatectgan(PatectganRun):
    parts: ClassVar = Parts(CompiledGenerator, CompiledDiscriminator, CompiledAdam)


fit = CompiledPatectgan.fit
