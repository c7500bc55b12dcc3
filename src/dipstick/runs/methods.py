"""Every built-in synthesizer, by name, in the order that tables and legends list them."""

from dipstick.replicas.copula_shirley import CopulaShirley
from dipstick.replicas.datasynthesizer import DataSynthesizer
from dipstick.replicas.image_gans import DPWGAN, PATEGAN2018, CalibratedDPWGAN, PrivatePATEGAN
from dipstick.replicas.mst import MST
from dipstick.replicas.smartnoise import DPCTGAN, DPGAN, PATECTGAN, PATEGAN
from dipstick.synthesizers.controls import Original, Parametric
from dipstick.synthesizers.marginals import Marginals
from dipstick.synthesizers.mixture import Mixture
from dipstick.synthesizers.moments import Moments
from dipstick.synthesizers.protocol import Synthesizer
from dipstick.synthesizers.tailored import Tailored

_METHODS: tuple[type[Synthesizer], ...] = (
    DataSynthesizer,
    CopulaShirley,
    DPCTGAN,
    PATECTGAN,
    PATEGAN,
    DPGAN,
    Tailored,
    Moments,
    Marginals,
    MST,
    Original,
    Parametric,
    DPWGAN,
    CalibratedDPWGAN,
    PATEGAN2018,
    PrivatePATEGAN,
    Mixture,
)
METHODS = {method.name: method for method in _METHODS}
