"""A prior that is made from another fit's draws."""

import math
from dataclasses import dataclass

import numpy as np

from bugsflow.arrays import Floats


@dataclass(frozen=True)
class LentPrior:
    """A gamma or normal distribution, by its mean and variance before it is cut to a range."""

    is_gamma: bool
    mean: float
    variance: float
    lower: float
    upper: float

    @property
    def text(self) -> str:
        rate = self.mean / self.variance
        gamma = f"dgamma({self.mean * rate:.6g}, {rate:.6g})"
        law = gamma if self.is_gamma else f"dnorm({self.mean:.6g}, {1 / self.variance:.6g})"
        lower = f"{self.lower:.15g}" if self.lower > (0 if self.is_gamma else -math.inf) else ""
        upper = f"{self.upper:.15g}" if self.upper < math.inf else ""
        return f"{law} T({lower}, {upper})" if lower or upper else law

    def density(self, x: Floats) -> Floats:
        from scipy import special

        ends, inside = np.array([self.lower, self.upper]), (x > self.lower) & (x < self.upper)
        if self.is_gamma:
            shape, rate = self.mean**2 / self.variance, self.mean / self.variance
            z, inside = rate * np.where(x > 0, x, np.nan), inside & (x > 0)
            height = rate * np.exp((shape - 1) * np.log(z) - z - math.lgamma(shape))
            mass = special.gammainc(shape, rate * np.maximum(ends, 0))
        else:
            sd = math.sqrt(self.variance)
            height = np.exp(-0.5 * ((x - self.mean) / sd) ** 2) / (sd * math.sqrt(2 * math.pi))
            mass = special.ndtr((ends - self.mean) / sd)
        return np.where(inside, height / max(mass[1] - mass[0], 1e-300), 0)
