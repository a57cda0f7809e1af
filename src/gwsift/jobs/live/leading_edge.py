"""Inspirals whose merger has not arrived, and so cannot vouch for them.

Seconds before its merger, an inspiral is a tone that never falls. Every arch falls, and so does one
arm of a whistle. So a tone counts as a glitch only once it has been seen to fall.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gwsift.inference.decide import Decision, decide
from gwsift.inference.growth import ARCH
from gwsift.inference.invariants import sparing_signals
from gwsift.inference.scenes import Scene
from gwsift.jobs.findings import Transient, Verdict
from gwsift.jobs.live.timing import CLEAR
from gwsift.priors.part import Part
from gwsift.strain.tiles import NARROW, Tiles

# Where a track is faint its frequency wanders: by up to this over the SNR of its tile, in units of
# 1/q. That was measured on steady tones. Under the second share of its peak it is not used at all.
WANDER, TRACED = 8.0, 0.1
# The least fall, in those units, from a track's loudest tile on; and anywhere, since a track may
# begin with a small false one.
FALL, STEEP_FALL = 0.5, 2.0
# Over a second before its merger, an inspiral's best tile has a q of 30 or more; noise may make one
# of this q the loudest. Above this SNR the next tile along it would show too.
SLOW, GLIMPSE = 2 * NARROW, 12.0
# Separate triggers in one second that are looked at.
MOST_PEAKS = 8


def decide_live(scene: Scene) -> Decision:
    """The core's decision, less the glitches that may yet turn out to be an inspiral."""
    decision = decide(scene)
    account, spared = decision.account, []
    for name, parts in account.parts.items():
        edge = scene.stretches[name][1] - CLEAR
        tones = [part for part in parts if not part.wave and _is_tone(part) and not _falls(part)]
        glitches = Tiles.joined([p.tiles for p in parts if not p.wave and p not in tones])
        going_on = [
            p for p in tones if p.long or p.span[1] > edge or _may_be_a_glimpse(p, glitches)
        ]
        kept = Tiles.joined([part.tiles for part in parts if part.wave or part in going_on])
        spared += [part for part in tones if part in going_on or part.tiles.touch(kept).any()]
    if not spared:
        return decision
    return replace(decision, account=sparing_signals(account.keeping(spared, "Inspiral")))


def _is_tone(part: Part) -> bool:
    return part.component == "track" or bool(part.tiles.top().q[0] >= NARROW)


def _may_be_a_glimpse(part: Part, glitches: Tiles) -> bool:
    """Whether noise may have lifted a moment of a faint inspiral, which then only seems to end."""
    top = part.tiles.top()
    return bool(top.q[0] >= SLOW and top.snr[0] < GLIMPSE and not part.tiles.touch(glitches).any())


def _falls(part: Part) -> bool:
    """Whether a track has been seen to fall. Its harmonics have a tile each at the same times."""
    if part.component != "track":
        return False
    tiles = part.tiles
    moment = np.unique(tiles.time, return_inverse=True)[1]
    pitch = np.bincount(moment, np.log(tiles.frequency)) / np.bincount(moment)
    snr = np.sqrt(np.bincount(moment, tiles.snr**2))
    traced = snr > TRACED * snr.max()
    pitch, error = pitch[traced] * tiles.top().q[0], WANDER / snr[traced]

    def fall(first: int) -> float:
        highest = np.maximum.accumulate((pitch - error)[first:])
        return float(np.max(highest - (pitch + error)[first:]))

    return bool(traced.any()) and (fall(int(error.argmin())) > FALL or fall(0) > STEEP_FALL)


def is_sequel(running: Sequence[Transient], triggers: Tiles) -> bool:
    """Whether only an inspiral is running, above any arch, and the triggers may be more of it."""
    if not running or not all(map(_is_inspiral, running)):
        return False
    peaks = triggers.peaks(MOST_PEAKS)
    return bool(((peaks.q >= NARROW) & (peaks.frequency > ARCH)).all())


def _is_inspiral(row: Transient) -> bool:
    return row.verdict == Verdict.KEPT and row.label in ("Inspiral", "Merger") and row.f_high > ARCH
