"""The account in which a scene's glitches are the peaks of one supernova's turbulent phase."""

import numpy as np

from gwsift.inference.account import GLITCH_RATE, Account
from gwsift.inference.burst import fit_burst
from gwsift.inference.network import Frames, Network
from gwsift.inference.scenes import THRESHOLD, Scene
from gwsift.priors.envelopes import TAIL
from gwsift.priors.signal import SUPERNOVA_RATE
from gwsift.strain.detectors import is_known

# The fit is slow, so it is tried only if so many of so many frames in a row are raised: a
# supernova of SNR 40 raises about twenty, and noise one.
LASTING = (7, 32)
# A frame of so many seconds is raised if above this frequency, in Hz, it passes the noise by so
# many standard deviations. A pixel counts for no more than the last number, or a whistle would do.
FRAME, LOWEST, RAISED, LOUDEST = 1 / 32, 200.0, 2.5, 8.0
# Share of the wave's power at each end beyond which a glitch stays a glitch.
ENDS = 0.002


def as_turbulence(scene: Scene, account: Account) -> Account:
    """An account less the glitches that fail to beat a learned envelope by the threshold."""
    envelopes = [one.model.envelopes for one in scene.priors.families if one.model]
    envelopes = [one for one in envelopes if one is not None]
    if not (envelopes and account.glitches()) or scene.priors.glitches:
        return account
    if not (len(scene.data) == 1 or all(map(is_known, scene.data))):
        return account
    network = Network.over(scene.data, (scene.span[0] - TAIL / 3, scene.span[1] + TAIL / 2))
    burst = fit_burst(network, envelopes[0], None) if _lasts(network) else None
    if not burst or burst.learned < 0.5:
        return account
    rates = np.full(len(scene.data), np.log(GLITCH_RATE))
    wave = burst.log_evidence + np.log(SUPERNOVA_RATE)
    if max(account.log_evidence, burst.log_glitches(rates)) - wave > THRESHOLD:
        return account
    spans = {n: one.body(ENDS) for n, one in burst.arrivals.items()}
    own = [p for name, parts in account.parts.items() for p in parts if p.overlaps(spans[name])]
    return account.with_signals(()).keeping(own, "Supernova")


def _lasts(network: Network) -> bool:
    frames = Frames(network, FRAME)
    heard = (frames.frequencies > LOWEST) & (frames.hearing > 0)
    excess = (np.minimum(np.square(abs(frames.unmoved)), LOUDEST) - 1) * heard
    raised = excess.sum(axis=2) > RAISED * np.sqrt(heard.sum(axis=2))
    return any(np.convolve(row, np.ones(LASTING[1])).max() >= LASTING[0] for row in raised)
