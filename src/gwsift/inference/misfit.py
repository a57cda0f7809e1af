"""Allowing for the errors of the fits themselves, which outweigh the noise in a loud transient."""

from dataclasses import replace

import numpy as np

from gwsift.inference.account import GAP, Account, loudness
from gwsift.inference.arrival import peak_time
from gwsift.inference.places import Place
from gwsift.inference.rivals import DOUBT
from gwsift.inference.scenes import COMPANIONS, THRESHOLD, Scene, in_noise

# No fit is good to this share of a transient's power: rival fits of the glitch on GW170817, and of
# mergers of SNR 600, differ by half as much.
SYSTEMATIC = 1e-3
# So whether a transient is a signal is judged at an SNR of about this, where the noise outweighs
# those errors and the threshold is calibrated.
TRUSTED = 60.0
# A signal under this share of a glitch's power may be its detail, as the sidebands of an arch are.
DETAIL = 0.01


def is_credible(rival: Account) -> bool:
    """Whether a rival's signal may be more than noise, or than what a glitch's fit has missed."""
    signal = rival.signals[-1]
    name, waveform = max(signal.waveforms.items(), key=lambda item: item[1].snr)
    time = peak_time(waveform)
    over = [p for p in rival.parts[name] if not p.wave and p.overlaps((time - GAP, time + GAP))]
    if signal.snr**2 < DETAIL * max(map(loudness, over), default=0) ** 2:
        sideband = signal.kind == "inspiral" and max(over, key=loudness).long
        return signal.log_odds > THRESHOLD and not sideband
    return signal.log_odds > DOUBT


def without_signal(rival: Account, account: Account) -> Account:
    """An account with a rival's parts. Those that went with the rival's signal are glitches."""
    return account.with_parts(
        {
            name: [
                p if p.label or p in account.parts[name] else replace(p, wave=False) for p in parts
            ]
            for name, parts in rival.parts.items()
        }
    )


def with_doubt(rival: Account) -> Account:
    """A rival, less what its signal may gain from the errors in the fit of the glitch over it."""
    name, estimate = next(iter(rival.signals[-1].estimates.items()))
    glitch = rival.fits[name].mean(part for part in rival.parts[name] if not part.wave)
    power = glitch.around(estimate.time, 2 * COMPANIONS).snr ** 2
    hidden = 1 - estimate.seen / max(estimate.whitened.snr**2, 1e-9)
    return replace(rival, credit=rival.credit - SYSTEMATIC * power * hidden)


def in_louder_noise(account: Account, place: Place) -> Scene | None:
    """A very loud transient by itself, in noise that leaves it an SNR of `TRUSTED`."""
    ours, scene = place.parts(account), account.scene
    means = {name: fit.mean(ours.intersection(fit.parts)) for name, fit in account.fits.items()}
    name = place.suspect.detector if place.suspect else max(means, key=lambda n: means[n].snr)
    if (mean := means[name]).snr < 2 * TRUSTED:
        return None
    data = account.views[name].residual - mean.holding(-mean.samples)
    data = in_noise(data, np.ones(1), np.array([mean.snr / TRUSTED]) ** 2)
    return replace(scene, data={name: data}, priors=replace(scene.priors, known=(), expected=()))
