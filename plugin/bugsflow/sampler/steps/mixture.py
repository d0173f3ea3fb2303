"""Describing a cloud of draws by ellipsoids."""

import numpy as np

from bugsflow.arrays import Floats

FREEDOM = 8  # of the t distributions
_MOST_COMPONENTS = 4
_MOST_DRAWS = 2000
_ROUNDS, _ROUGH_ROUNDS = 11, 3
_FEW_DRAWS = 400  # as in early windows, which do not repay a close fit
_WIDE_SHARE = 0.05
_APART = 0.8  # the spread of the chains' means, in units of the whole spread

type Ellipsoid = tuple[float, Floats, Floats]  # a share, a centre, and axes by row


def axes_of(standard: Floats, scale: Floats) -> Floats:
    """The principal axes of standardised draws, one a row, each as long as the draws' spread."""
    count, size = standard.shape
    # Few draws give spurious thin directions, so lean towards independence by a fading amount.
    lean = min(1.0, (size / count) ** 2 + 1e-12) if count > 2 * size else 1.0
    correlation = (1 - lean) * (standard.T @ standard) / count + lean * np.eye(size)
    np.fill_diagonal(correlation, 1 + 1e-12)
    variances, directions = np.linalg.eigh(correlation)
    return (directions * np.sqrt(variances.clip(1e-12))).T * scale


def fit_mixture(by_chain: Floats, centre: Floats, scale: Floats) -> list[Ellipsoid]:
    """A mixture for `by_chain[chain, draw, coordinate]`, with a wide component for the tails.

    More components are taken only while they predict held-out draws better.
    """
    size = by_chain.shape[2]
    every = (by_chain.reshape(-1, size) - centre) / scale
    axes = axes_of(every, np.ones(size))
    # From here on the draws lie along the last axis, where NumPy's loops are quick.
    draws = np.linalg.inv(axes).T @ every[:: -(-len(every) // _MOST_DRAWS)].T
    count = draws.shape[1]
    # Long runs go to one half or the other, since neighbouring draws are alike.
    held_out = (np.arange(count) * 4 * len(by_chain) // count) % 2 == 1
    weights, score = np.ones((1, count)), -np.inf
    if (by_chain.mean(axis=1).std(axis=0) > _APART * scale).any():
        # The chains are in different places, which may be different modes: start from those.
        chain = np.arange(count) * len(by_chain) // count % (2 * _MOST_COMPONENTS)
        weights = 1.0 * (np.arange(chain.max() + 1)[:, None] == chain)
    best, training = weights, draws.compress(~held_out, axis=1)
    while len(weights) <= min(_MOST_COMPONENTS, 1 + count // (15 * size + size * size)):
        fitted = _refined(training, weights.compress(~held_out, axis=1))
        weights, densities = _weights(draws, *fitted)
        if densities[held_out].mean() < score + 0.02:
            break
        best, score = weights, densities[held_out].mean()
        weights = _split(draws, best)
    shares, centres, factors = _refined(draws, best)
    found = [(1 - _WIDE_SHARE) * shares, centres @ axes * scale + centre, factors.mT @ axes * scale]
    return [*zip(*found, strict=True), (_WIDE_SHARE, centre, 2 * axes * scale)]


def _refined(draws: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Expectation-maximisation for normal components: shares, centres and Cholesky factors."""
    fitted = _components(draws, weights)
    rounds = _ROUNDS if draws.shape[1] > _FEW_DRAWS else _ROUGH_ROUNDS
    for _ in range(rounds if len(weights) > 1 else 0):
        fitted = _components(draws, _weights(draws, *fitted)[0])
    return fitted


def _components(draws: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    size, totals = len(draws), weights.sum(axis=1) + 1e-9
    centres = weights @ draws.T / totals[:, None]
    gaps = draws - centres[..., None]
    scatter = (gaps * weights[:, None]) @ gaps.mT
    # A few imagined draws keep a component from collapsing.
    diagonals = np.einsum("kii->ki", scatter)
    diagonals += (diagonals.sum(axis=1) / (size * totals) + 1e-9 + size / totals)[:, None]
    return totals / totals.sum(), centres, np.linalg.cholesky(scatter / (totals + 1)[:, None, None])


def _weights(
    draws: Floats, shares: Floats, centres: Floats, factors: Floats
) -> tuple[Floats, Floats]:
    """Each component's share of each draw, and the mixture's log density there."""
    standard = np.linalg.inv(factors) @ (draws - centres[..., None])
    heights = np.log(shares) - np.log(np.einsum("kii->ki", factors)).sum(axis=1)
    densities = heights[:, None] - np.einsum("kin,kin->kn", standard, standard) / 2
    top = densities.max(axis=0)
    weights = np.exp(densities - top)
    total = weights.sum(axis=0)
    return weights / total, top + np.log(total)


def _split(draws: Floats, weights: Floats) -> Floats:
    """Halve the heaviest component across its most skewed direction."""
    heaviest = weights.sum(axis=1).argmax()
    own = weights[heaviest]
    gaps = draws - (draws @ own / own.sum())[:, None]
    skew = gaps @ (own * (gaps**2).sum(axis=0))
    side = skew @ gaps > 0
    return np.vstack([np.delete(weights, heaviest, axis=0), own * side, own * ~side])
