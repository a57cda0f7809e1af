"""The accounts in which a signal takes the place of a glitch, or lies under it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from gwsift.inference.account import GLITCH_RATE, Account, Cluster, loudness
from gwsift.inference.places import PASSING, Place
from gwsift.inference.scenes import MERGER
from gwsift.inference.signals import Sighting
from gwsift.priors import learned
from gwsift.priors.inspiral import frequency_before, power_along
from gwsift.priors.part import Part
from gwsift.priors.signal import Family, inspiral_family
from gwsift.priors.wave import CONTEXT, WAVE_RATE, log_counterpart
from gwsift.strain.detectors import pair
from gwsift.strain.segment import Span
from gwsift.strain.tiles import NARROW, Tiles

# A template is fitted in full only if it holds this share of a transient's power: departures never
# make up more.
CONTENDS = 0.4
# A signal beside a glitch is followed up if it has these log odds, and this SNR, which noise gives
# for one glitch in a thousand.
DOUBT, SHOWS = -4.0, 6.0
# Times that a glitch is fitted to the data less a signal, and the signal given that glitch.
TURNS = 2

Searches = Sequence[tuple[Family, Span]]


class Rivals:
    """The search for signals at one place of an account."""

    def __init__(self, account: Account, place: Place) -> None:
        self._account, self._place = account, place
        self._named = place.suspect is None and account.scene.priors.named
        self._searches, self._dropped = list(place.searches(account)), place.parts(account)
        self._bare = account.without(self._dropped)
        self._sightings = self._sight(self._bare, self._searches)

    def alone(self) -> Iterator[Account]:
        """The best chirp, and the best burst of fixed phase, with no glitch at the place."""
        suspect, kinds = self._place.suspect, set()
        for found in self._sightings:
            kind, best = found.first.family.shapes.free_phase, self._sightings[0]
            if kind in kinds:
                continue
            kinds.add(kind)
            name = suspect.detector if suspect else next(iter(found.looks))
            fit = self._account.fits[name]
            replaced = self._dropped & set(suspect.parts if suspect else fit.parts) & set(fit.parts)
            power = fit.mean(replaced).snr ** 2
            contends = found.looks[name].scan.peak_snr ** 2 > CONTENDS * power
            close = found.log_odds > 0.85 * best.log_odds - 3
            if (contends and close) or (found is best and not suspect):
                yield self._retracked(self._bare.with_signal(found.fit()).grown(self._place.span))

    def under_a_glitch(self) -> Iterator[Account]:
        """A signal and a glitch. Either could pass for the other, so each gets to go first."""
        if not (self._dropped and self._sightings):
            return
        suspect, best = self._place.suspect, self._sightings[0]
        core = suspect.core if suspect else max(self._dropped, key=loudness)
        if suspect and np.linalg.norm(suspect.tiles.snr) < 1.4 * SHOWS:
            return
        starts = [best] if self._named or best.first.scan.peak_snr > core.tiles.loudest() else []
        chirps = [one for one in self._searches if one[0].shapes.free_phase] or self._searches
        times = [np.inf]
        for glitchy in self._with_core(core):
            found = self._sight(glitchy, chirps)[0]
            shows = found.first.scan.peak_snr > SHOWS and found.log_odds > DOUBT
            if (shows or self._named) and min(abs(found.first.time - np.array(times))) > 0.005:
                starts.append(found)
                times.append(found.first.time)
        for start in starts:
            if both := self._in_turns(start):
                yield self._retracked(both)

    def _sight(self, account: Account, searches: Searches) -> list[Sighting]:
        account.scene.priors.checkpoint()
        found = [Sighting.of(one, account.views, when, self._named) for one, when in searches]
        return sorted(found, key=attrgetter("log_odds"), reverse=True)

    def _refitted(self, account: Account, family: Family) -> Account:
        """An account with the family's signal at the place, fitted given all its parts."""
        search = [one for one in self._searches if one[0] is family]
        return account.with_signal(self._sight(account, search)[0].fit())

    def _with_core(self, core: Part) -> Iterator[Account]:
        """Accounts with only a glitch's core, since all its parts would hide a signal in them."""
        bare, groups = self._bare, self._account.scene.priors.groups
        name = next(name for name, parts in self._account.parts.items() if core in parts)
        cores = [core]
        if groups and not core.long:
            data, span = bare.fits[name].residual, learned.near(core.tiles.top())
            lean = learned.propose(data, span, groups, lean=True)
            rich = core if core.component == "learned" else learned.propose(data, span, groups)
            cores = (
                [lean] if np.isclose(lean.gram.trace(), rich.gram.trace(), 1e-4) else [lean, rich]
            )
        return (bare.with_parts(bare.parts | {name: (*bare.parts[name], one)}) for one in cores)

    def _in_turns(self, start: Sighting) -> Account | None:
        """The joint fit from a start; None if no glitch is left beside the signal."""
        bare, signal = self._bare, start.fit(rigid=True)
        for _ in range(TURNS):
            parts = bare.with_signal(signal).grown().parts
            new = [p for name in parts for p in parts[name] if p not in bare.parts[name]]
            if not any(part.overlaps(self._place.span) and not part.wave for part in new):
                return None
            both = self._refitted(bare.with_parts(parts), start.first.family)
            if (signal := both.signals[-1]).log_odds < DOUBT:
                break
        return both

    def _retracked(self, account: Account) -> Account:
        """Tracks that were fitted before the last signal was known have room for it. Refit them."""
        *others, signal = account.signals
        old = {part for parts in self._bare.parts.values() for part in parts}
        tracks = [
            p for p in old if p.long and not p.wave and p.overlaps((signal.time - 0.3, signal.time))
        ]
        if not tracks or signal.log_odds < 0:
            return account
        parts = account.without(tracks).grown(self._place.span, tracks=True).parts
        family = next(iter(signal.estimates.values())).look.family
        again = self._refitted(account.with_signals(others).with_parts(parts), family)
        return max(account, again, key=attrgetter("log_weight"))


def as_wave(account: Account, suspect: Cluster) -> Account:
    """The account in which a suspect, and all that is brief and near it, is one burst."""
    here, (start, end) = suspect.detector, suspect.span
    ours = {
        name: [
            part
            for part in parts
            if part in suspect.parts
            or (part.overlaps((start - CONTEXT, end + CONTEXT)) and not part.long)
        ]
        for name, parts in account.parts.items()
    }
    views = account.without(part for parts in ours.values() for part in parts).views
    gain, scale = np.log(WAVE_RATE / GLITCH_RATE), float(suspect.tiles.top().duration[0])
    for name in (name for name in views if name != here):
        geometry = pair(here, name)
        seen = log_counterpart(
            views[here].residual, views[name].residual, (start, end), scale, geometry
        )
        # The wave must explain that detector better than the parts that it has now.
        seen -= account.log_evidence - account.without(ours[name]).log_evidence
        reach = start - geometry.travel, end + geometry.travel
        if any(part.overlaps(reach) for part in ours[name]) and not suspect.core.long:
            # Whatever their shapes, two glitches seldom meet by chance.
            seen = max(seen, -np.log(GLITCH_RATE * (reach[1] - reach[0])) - 1)
        gain += seen
    wave = account.keeping((part for parts in ours.values() for part in parts), "Burst")
    return replace(wave, credit=wave.credit + account.log_evidence + gain - wave.log_evidence)


def with_inspirals(account: Account) -> Account:
    """Fit each known inspiral where a short glitch crosses it, so that it stays there too."""
    for glitch in account.glitches():
        time = glitch.time
        for merger in account.all_signals:
            waveform, mass = merger.waveforms.get(glitch.detector), merger.chirp_mass
            if not (mass and waveform) or merger.time - time < MERGER[0] or glitch.core.long:
                continue
            frequency = float(frequency_before(merger.time - time, mass))
            tile = Tiles(*np.array([[time], [frequency], [NARROW], [0.0]]))
            family = inspiral_family(frequency)
            if not family or power_along(waveform, merger.time, mass, tile)[0] < 1:
                continue
            # A stretch that was centred elsewhere follows the inspiral less well here.
            bare = account.with_signals(
                one
                for one in account.signals
                if one.kind != "inspiral" or abs(one.time - merger.time) > 1
            )
            found = Sighting.of(family, bare.views, (time + PASSING[0], time + PASSING[1]), True)
            if found.log_odds > 0:
                account = bare.with_signal(found.fit())
                break
    return account
