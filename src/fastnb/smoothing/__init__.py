"""Ways to turn counts into probabilities that leave room for words a class has not seen."""

from fastnb._base.counts import Counts
from fastnb.smoothing._additive import Laplace, MEstimate
from fastnb.smoothing._base import Smoother
from fastnb.smoothing._counts import Estimate
from fastnb.smoothing._discounting import AbsoluteDiscounting, KneserNey, PitmanYor
from fastnb.smoothing._good_turing import ChurchGale, GoodTuring, Katz
from fastnb.smoothing._interpolated import JelinekMercer, WittenBell

__all__ = [
    "AbsoluteDiscounting",
    "ChurchGale",
    "Counts",
    "Estimate",
    "GoodTuring",
    "JelinekMercer",
    "Katz",
    "KneserNey",
    "Laplace",
    "MEstimate",
    "PitmanYor",
    "Smoother",
    "WittenBell",
]
