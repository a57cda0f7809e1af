"""The accounts in which a signal takes the place of a glitch, or lies under it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from gwsift.inference.account import GLITCH_RATE, Account, Cluster, loudness
from gwsift.inference.places import Place
from gwsift.inference.signals import Sighting
from gwsift.priors import learned
from gwsift.priors.part import Part
from gwsift.priors.signal import Family
from gwsift.priors.tiles import FAST_SCATTERING, UNUSUAL
from gwsift.priors.wave import CONTEXT, WAVE_RATE, log_counterpart
from gwsift.strain.detectors import pair
from gwsift.strain.segment import Span

# A template is fitted only if it holds this share of a transient's log evidence: departures and
# what it leaves never make up more.
CONTENDS = 0.4
# Of two kinds of signal, the less likely is fitted only if it has this share of the other's odds.
CLOSE = 0.85
# A signal beside a glitch is followed up if it has these log odds, and this SNR, which noise gives
# for one glitch in a thousand.
DOUBT, SHOWS = -4.0, 6.0
# A signal goes first only if it holds this share of what is there. Less shows beside a glitch.
FIRST = 0.1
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
        # A signal that no other detector has a part for shows best where the suspect is.
        self._among = [
            name
            for name, parts in account.parts.items()
            if not place.suspect or self._dropped.intersection(parts)
        ]
        self._sightings = self._sight(self._bare, self._searches) if place.may_be_one else []

    def contenders(self, least: float) -> list[Sighting]:
        """The best chirp and the best burst of fixed phase, if they may reach a log evidence."""
        bare, best = self._bare.log_evidence, dict[bool, Sighting]()
        for found in self._sightings:
            best.setdefault(found.first.family.shapes.free_phase, found)
        return [
            found
            for found in best.values()
            if (found is self._sightings[0] and not self._place.suspect)
            or (
                bare + found.log_odds + found.first.scan.peak_snr**2 / 2 * (1 / CONTENDS - 1)
                > least
                and found.log_odds + found.most_gain > DOUBT
                and found.log_odds > CLOSE * self._sightings[0].log_odds - 3
            )
        ]

    def alone(self, least: float) -> list[Account]:
        """The contenders' accounts, with no glitch at the place."""
        floor = least if self._place.suspect else -np.inf
        return [self._fitted(found, floor) for found in self.contenders(least)]

    def _fitted(self, found: Sighting, least: float) -> Account:
        """The account with a signal, which is left rigid if it cannot reach the least evidence."""
        bare, span = self._bare, self._place.span
        if bare.log_evidence + found.log_odds + found.most_gain > least:
            return bare.with_signal(found.fit()).grown(span)
        rigid = bare.with_signal(found.fit(rigid=True)).grown(span)
        if rigid.log_evidence + found.most_gain < least:
            return rigid
        return max(rigid, bare.with_signal(found.fit()).grown(span), key=attrgetter("log_weight"))

    def under_a_glitch(self) -> Iterator[Account]:
        """A signal and a glitch. Either could pass for the other, so each gets to go first."""
        suspect = self._place.suspect
        if not (self._dropped and self._searches):
            return
        if suspect and np.linalg.norm(suspect.tiles.snr) < 1.4 * SHOWS:
            return
        core = suspect.core if suspect else max(self._dropped, key=loudness)
        power = self._account.log_evidence - self._bare.log_evidence
        least = max(core.tiles.loudest(), np.sqrt(2 * FIRST * max(power, 0)))
        starts = [
            best for best in self._sightings[:1] if self._named or best.first.scan.peak_snr > least
        ]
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
                yield both

    def _sight(self, account: Account, searches: Searches) -> list[Sighting]:
        found = []
        for family, window in searches:
            account.scene.priors.checkpoint()
            found.append(Sighting.of(family, account.views, window, self._named, self._among))
        return sorted(found, key=attrgetter("log_odds"), reverse=True)

    def _refitted(self, account: Account, family: Family) -> Account:
        """An account with the family's signal at the place, fitted given all its parts."""
        search = [one for one in self._searches if one[0] is family]
        return account.with_signal(self._sight(account, search)[0].fit())

    def _with_core(self, core: Part) -> Iterator[Account]:
        """Accounts with only a glitch's core, since all its parts would hide a signal in them."""
        bare, groups = self._bare, self._account.scene.priors.groups
        name = next(name for name, parts in self._account.parts.items() if core in parts)
        if groups and not core.long and core.component != "learned":
            core = learned.propose(bare.fits[name].residual, learned.near(core.tiles.top()), groups)
        if core.component == "track":  # Tracks hide little, and whistles come in several.
            others = [p for p in self._account.parts[name] if p in self._dropped and p is not core]
            tracks = [p for p in others if p.component == "track"]
            bare = bare.with_parts(bare.parts | {name: (*bare.parts[name], *tracks)})
        cores = [core.lean, core] if core.lean else [core]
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

    def retracked(self, account: Account) -> Account:
        """Tracks that were fitted before the last signal was known have room for it. Refit them."""
        if len(account.signals) == len(self._bare.signals):
            return account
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
    top = suspect.tiles.top()
    # Glitches crowd into the band of fast scattering. Waves do not.
    gain = np.log(WAVE_RATE / GLITCH_RATE) - UNUSUAL * (top.frequency[0] < FAST_SCATTERING)
    scale = float(top.duration[0])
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
