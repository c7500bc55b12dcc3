"""Every built-in synthesizer, by name, in the order that tables and legends list them."""

from dipstick.synthesizers.controls import Original, Parametric
from dipstick.synthesizers.copula_shirley import CopulaShirley
from dipstick.synthesizers.datasynthesizer import DataSynthesizer
from dipstick.synthesizers.image_gans import DPWGAN, PATEGAN2018, CalibratedDPWGAN, PrivatePATEGAN
from dipstick.synthesizers.marginals import Marginals
from dipstick.synthesizers.moments import Moments
from dipstick.synthesizers.mst import MST
from dipstick.synthesizers.protocol import Synthesizer
from dipstick.synthesizers.smartnoise import DPCTGAN, DPGAN, PATECTGAN, PATEGAN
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
)
METHODS = {method.name: method for method in _METHODS}
