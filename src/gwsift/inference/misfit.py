"""Allowing for the errors of the fits themselves, which outweigh the noise in a loud transient."""

from dataclasses import replace

from gwsift.inference.account import GAP, Account, loudness
from gwsift.inference.rivals import DOUBT
from gwsift.inference.scenes import COMPANIONS, THRESHOLD

# No fit is good to this share of a transient's power: rival fits of the glitch on GW170817, and of
# mergers of SNR 600, differ by half as much.
SYSTEMATIC = 1e-3
# A signal under this share of a glitch's power may be its detail, as the sidebands of an arch are.
DETAIL = 0.01


def is_credible(rival: Account) -> bool:
    """Whether a rival's signal may be more than noise, or than what a glitch's fit has missed."""
    signal = rival.signals[-1]
    name, waveform = max(signal.waveforms.items(), key=lambda item: item[1].snr)
    time = waveform.times[abs(waveform.samples).argmax()]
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


def with_benefit(rival: Account) -> Account:
    """A rival with the benefit of the fits' errors, or their burden if it resembles no signal."""
    signal = rival.signals[-1]
    name = next(iter(signal.estimates))
    left = rival.fits[name].mean(part for part in rival.parts[name] if part.wave)
    sign = 1 if signal.resembles(left.around(signal.time, 2 * GAP).snr ** 2) else -1
    return replace(rival, credit=rival.credit + sign * SYSTEMATIC * signal.snr**2)
