"""Inspirals that cross a short glitch, and are fitted there so that they stay."""

from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from gwsift.inference.account import Account, Cluster
from gwsift.inference.growth import INTRICATE
from gwsift.inference.places import PASSING
from gwsift.inference.scenes import MERGER
from gwsift.inference.signals import Sighting
from gwsift.priors.inspiral import frequency_before, power_along
from gwsift.priors.signal import inspiral_family
from gwsift.strain.tiles import NARROW, Tiles

# Hz. An inspiral that shows in the seconds around a glitch passes one of these within a second of
# it, whatever its mass.
LANDMARKS = (50.0, 90.0, 130.0)


def with_inspirals(account: Account) -> Account:
    """The account with the likeliest inspiral through each short glitch, if one shows."""
    for glitch in (one for one in account.glitches() if not one.core.long):
        found = max(_crossings(account, glitch), key=lambda one: one[0].log_odds, default=None)
        if found and found[0].log_odds > 0:
            account = found[1].with_signal(found[0].fit())
    return account


def _crossings(account: Account, glitch: Cluster) -> Iterator[tuple[Sighting, Account]]:
    """Scans for known inspirals, or for any if the glitch would take much of one."""
    time, name = glitch.time, glitch.detector
    mergers = [one for one in account.all_signals if one.chirp_mass and name in one.waveforms]
    mergers = [one for one in mergers if one.time > time - MERGER[1]]
    for merger in sorted(mergers, key=attrgetter("time")):
        assert merger.chirp_mass
        if merger.time - time < MERGER[0]:
            return  # It was fitted together with the glitch.
        frequency = float(frequency_before(merger.time - time, merger.chirp_mass))
        tile = Tiles(*np.array([[time], [frequency], [NARROW], [0.0]]))
        power = power_along(merger.waveforms[name], merger.time, merger.chirp_mass, tile)[0]
        if power > 1 and (family := inspiral_family(frequency)):
            # A stretch that was centred elsewhere follows the inspiral less well here.
            bare = account.with_signals(
                one
                for one in account.signals
                if one.kind != "inspiral" or abs(one.time - merger.time) > 1
            )
            window = time + PASSING[0], time + PASSING[1]
            yield Sighting.of(family, bare.views, window, True), bare
            return
    if glitch.tiles.loudest() > INTRICATE:
        for family in filter(None, map(inspiral_family, LANDMARKS)):
            yield Sighting.of(family, account.views, (time - 1, time + 1)), account
