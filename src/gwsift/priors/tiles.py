"""The tiles component: sine-Gaussians, for whatever has no better description.

Matching pursuit outlines a transient, but takes noise with it. So the outline only sets a prior,
in which its tiles and the tiles under its envelope have variances that follow its power. The
posterior mean then takes all of a glitch where it is loud, and its likely share where it is faint.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import linalg

from gwsift.priors.part import Part, solve, stacked, trimmed
from gwsift.strain.segment import Segment, delays
from gwsift.strain.tiles import Tiles, Tiling, tile_spectra

# From the widest blip to a second of scattered light.
FRAME = Tiling((1.5, 3.0, 6.0, 12.0, 24.0, 48.0), 1.0)
# SNR at which a tile that touches the outline joins it. It gave the least error on H1 blips.
TOUCHING = 4.5
# One round takes separate tiles down to this share of its loudest, which is above their echoes.
ROUND_DEPTH = 0.4
# Tiles in one outline. What needs more gets another part.
MOST_TILES = 60
# The log of the number of tiles that touch an outline, among which the next one is chosen.
NEXT_TILE = 4.5
# The log of the number of distinct frequencies and values of q of a first tile.
FIRST_TILE = 4.0
# Hz. Above fast scattering few glitches are neither learned shapes nor tracks: this log share.
FAST_SCATTERING, UNUSUAL = 45.0, 3.0
# A tile on which a fit has SNR s, where the fit's peak is p, gets the variance
#     ENVELOPE · s² · q^(−1/2) · p^(−DETAIL):
# the louder a glitch, the smaller the share of it that is detail. For a longer glitch, q counts
# relative to its own as it does here relative to a blip's. These minimise the error on H1 blips.
ENVELOPE, DETAIL, BLIP_Q = 0.13, 0.7, 3.0
# Factors on that variance, with their prior probabilities: some glitches have far more detail.
RICHNESS = {0.01: 0.15, 0.15: 0.25, 0.5: 0.3, 1.5: 0.2, 5.0: 0.08, 20.0: 0.02}
# The factor for detail that the noise hides, which only the uncertainty allows for. With it the 90%
# band holds nine tenths of the samples of H1's blips and tomtes.
UNSEEN = 3.0
# So many of them, from the first on, leave a signal under the glitch in sight.
LEAN = 3
# Tiles under an envelope, at most, and the least variance that is worth one.
ENVELOPE_TILES, LEAST_VARIANCE = 100, 0.1
# The squared SNR that a part's atoms may lose at their highest frequencies, which saves most work.
TRIM = 0.01
# A tile's spectrum ends where q·ln(f / frequency) passes this: its amplitude is 0.002 there.
TAIL = 5.0
# Seconds on each side of its first tile in which an outline may lie.
ROOM = 0.4

Allowed = Callable[[Tiles], np.ndarray]


def propose(data: Segment, seed: Tiles, allowed: Allowed, beside: bool = False) -> Part:
    """The ``allowed`` tiles that hang together with a ``seed``, as a part on the data's window.

    A seed ``beside`` another part is one of the few tiles that touch it.
    """
    taken, total = outline(data.over(seed.extent(), ROOM), seed, allowed)
    log_prior = (-NEXT_TILE if beside else _log_prior(seed)) - NEXT_TILE * (len(taken.snr) - 1)
    return with_detail(Part("tiles", data, atoms(data, taken), taken, log_prior), total)


def log_evidence_of(tile: Tiles) -> float:
    """That of one tile by itself."""
    power = tile.snr[0] ** 2 / 2
    return float(power - np.log1p(power) + _log_prior(tile))


def _log_prior(tile: Tiles) -> float:
    unusual = UNUSUAL * (tile.frequency[0] > FAST_SCATTERING)
    return float(np.log(min(2 * tile.duration[0], 1)) - FIRST_TILE - unusual)


def outline(data: Segment, seed: Tiles, allowed: Allowed) -> tuple[Tiles, Segment]:
    """Take tiles out, loudest first, while they touch those taken. Returns them and their sum."""
    gain = data.whitener.passing(data.size).astype(np.float32)
    left, taken, chosen = data.spectrum.copy(), Tiles.joined([]), seed
    while chosen.snr.size:
        rows = atoms(data, chosen)
        rows *= gain[: rows.shape[1]]
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        for row in rows:
            row *= np.vdot(row, left[: len(row)])
            left[: len(row)] -= row
        chosen = chosen._replace(snr=np.linalg.norm(rows, axis=1).astype(float))
        taken = Tiles.joined([taken, chosen])
        if chosen.loudest() < TOUCHING / 2:  # What is left lies where the atoms cannot reach.
            break
        tiles = data.with_spectrum(left).tiles(TOUCHING, (data.start + 0.2, data.end - 0.2), FRAME)
        tiles = tiles.take(tiles.snr > ROUND_DEPTH * tiles.loudest())
        tiles = tiles.take(tiles.touch(taken))
        chosen = tiles.take(allowed(tiles)).peaks(MOST_TILES - len(taken.snr))
    return taken, data.with_spectrum(data.spectrum - left)


def with_detail(part: Part, estimate: Segment, share: float = 1.0) -> Part:
    """A part with the tiles under its ``estimate``'s envelope, as rich as its data call for."""
    data = part.window
    detail = data.receive(trimmed(_detail(estimate, part.tiles), TRIM), estimate)
    rows = stacked([trimmed(one, TRIM) for one in (part.atoms, detail)]).astype("F", copy=False)
    whole = replace(part, atoms=rows)
    factors = np.ones((len(RICHNESS), len(rows)))
    factors[:, len(part.atoms) :] = np.sqrt(share * np.array(list(RICHNESS)))[:, None]
    matches = whole.matches(data)
    evidence = [solve(whole.gram * np.outer(one, one), matches * one)[2] for one in factors]
    odds = evidence + np.log(list(RICHNESS.values()))
    slack = rows[len(part.atoms) :] * np.float32(np.sqrt(UNSEEN))
    whole = replace(whole, slack=slack.astype(np.complex64))

    def with_richness(index: np.intp) -> Part:
        return whole.scaled(factors[index], float(np.logaddexp.reduce(odds) - evidence[index]))

    if (best := odds.argmax()) < LEAN:
        return with_richness(best)
    return replace(with_richness(best), lean=with_richness(odds[:LEAN].argmax()))


def _detail(estimate: Segment, outline: Tiles) -> np.ndarray:
    """The principal directions of the tiles under an envelope, on its own window."""
    tiles = estimate.tiles(min(0.5, estimate.snr / 30), None, FRAME)
    typical_q = np.exp(np.average(np.log(outline.q), weights=outline.snr**2))
    ratio = tiles.q / max(typical_q, BLIP_Q)
    unlike = BLIP_Q * np.maximum(ratio, 0.25 / ratio)
    spread = tiles.snr * np.sqrt(ENVELOPE / max(tiles.loudest(), 1) ** DETAIL / np.sqrt(unlike))
    count = min(ENVELOPE_TILES + 2 * len(outline.snr), np.sum(spread**2 > LEAST_VARIANCE / 4) + 1)
    rows = atoms(estimate, tiles._replace(snr=spread).take(np.argsort(-spread)[:count]))
    variances, axes = linalg.eigh(
        linalg.blas.cherk(1.0, rows.T, trans=2), lower=False, driver="evd"
    )
    return axes[:, variances >= min(LEAST_VARIANCE, variances[-1])].T @ rows


def atoms(window: Segment, tiles: Tiles) -> np.ndarray:
    """The tiles' `coefficients` on a window, a row each, with their SNRs for norms."""
    highest = np.max(tiles.frequency * np.exp(TAIL / tiles.q), initial=1.0)
    frequencies = window.frequencies[: window.frequencies.searchsorted(highest) + 1]
    centre, q = tiles.frequency.astype(np.float32), tiles.q.astype(np.float32)
    power = window.size / window.rate * centre * np.sqrt(2 * np.pi) / q * np.exp(0.5 / q**2)
    amplitude = tile_spectra(np.maximum(frequencies, 1e-3).astype(np.float32), centre, q)
    amplitude *= (tiles.snr / np.sqrt(power)).astype(np.float32)[:, None]
    return delays(tiles.time - window.start, frequencies) * amplitude
