"""The signal components: a bank of templates, and the departures that its kind of signal has."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.models.model import Model, shipped_names
from gwsift.models.shapes import Shapes
from gwsift.priors.bank import Bank, bank_for
from gwsift.priors.bounce import MAX_SAMPLES, fit_bounce
from gwsift.priors.chirp import fit_chirp
from gwsift.priors.inspiral import inspirals
from gwsift.priors.nuisance import Nuisance
from gwsift.priors.scan import Scan
from gwsift.priors.sliding import SlidingFit, as_shapes
from gwsift.priors.waveforms import Waveforms
from gwsift.strain.segment import Segment, Span, from_coefficients

# Seconds of a segment beyond its templates and its window, for the whitening filter's ringing.
SLACK = 0.1
# The banks are even in log mass. Detected mergers grow commoner up to the first chirp mass, as
# its root, and few pass the second (GW190521 had about 115 solar masses in the detector's frame):
# beyond it their prior falls with the last power.
COMMONEST, HEAVIEST, RARITY = 30.0, 120.0, 6
# The share of the prior on mergers that lies at the masses of the bank with harmonics.
HARMONIC_SHARE = 0.4
# The share of a signal's power near a tile that its fit may leave in that tile: the worst of
# simulated precessing mergers, and for a user's model, whose reach is not known, much more.
MISFIT, OWN_MISFIT = 0.04, 0.3
# The templates of a quick family of chirps that a fit bends to the data.
BENT = 12
# Events per second. An inspiral shows in one tile only if the merger is a hundred times rarer.
INSPIRAL_RATE = 2e-7
# Events per second. Mergers that one detector sees come about twice a day. Supernovae are far
# rarer than stated here; at this rate they are kept if they fit as well as a glitch does.
MERGER_RATE, SUPERNOVA_RATE = 2 / 86400, 1e-6

Hiding = Callable[[Segment], Nuisance | None]


@dataclass(frozen=True, eq=False)
class Family:
    """One kind of signal, at ``rate`` events per second.

    Without a ``model`` its templates are taken as they are. ``expected`` is the chance that a
    signal which the user has named is of this kind. A ``quick`` family's scans leave out the
    templates that cannot matter.
    """

    name: str
    shapes: Shapes
    rate: float
    model: Model | None = None
    misfit: float = MISFIT
    expected: float = 0.5
    quick: bool = False

    @classmethod
    def of(cls, name: str, model: Model) -> "Family":
        """The signals of a model that the user expects."""
        if model.shapes is None and not model.scales:
            raise GwsiftError(f"the model {name!r} holds only glitches, and no signal to recover")
        misfit = MISFIT if model.origin.get("name") in shipped_names() else OWN_MISFIT
        return cls(name, model.shapes or as_shapes(model), MERGER_RATE, model, misfit)

    @property
    def slides(self) -> bool:
        """Whether it has only sliding atoms, which give no evidence."""
        return self.model is not None and self.model.shapes is None

    def bank(self, data: Segment, seconds: float) -> Bank:
        """The bank on a segment of at least ``seconds``, of a length that other calls share."""
        seconds = min(n * 2 ** np.ceil(np.log2(seconds / n)) for n in (1, 1.5))
        white = self.model is not None and self.slides and self.model.domain == "whitened"
        size = 2 * round(seconds * data.rate / 2)
        return bank_for(self.shapes, size, data.whitener, "passing" if white else "wave_response")

    def look(
        self,
        data: Segment,
        window: Span,
        hiding: Hiding | None = None,
        rows: np.ndarray | None = None,
    ) -> "Look":
        """Scan the templates that peak within a window, allowing for what is ``hiding`` them."""
        before, after = self.shapes.span
        # A signal of sliding atoms may last several times as long as any of them.
        seconds = 2 + 2 * (before + after) if self.slides else before + after
        bank = self.bank(data, seconds + window[1] - window[0] + SLACK)
        segment = data.around((sum(window) + after - before) / 2, bank.duration)
        nuisance = hiding(segment) if hiding else None
        within = window[0] - segment.start, window[1] - segment.start
        quick = self.quick and rows is None
        scan = bank.scan(segment.samples, within, nuisance, rows=rows, quick=quick)
        return Look(self, segment, nuisance, scan)


@dataclass(frozen=True, eq=False)
class Look:
    """A family's scan of data from which the ``nuisance``'s own fit has been taken."""

    family: Family
    data: Segment
    nuisance: Nuisance | None
    scan: Scan

    @property
    def bank(self) -> Bank:
        return self.family.bank(self.data, 0.99 * self.data.size / self.data.rate)

    @property
    def time(self) -> float:
        """Of the best match."""
        return self.data.start + self.scan.peak_time

    def parameter(self, name: str) -> float | None:
        """That of the best template, if the family has it."""
        column = self.family.shapes.parameters.get(name)
        return None if column is None else float(column[self.scan.row])

    def waveforms(self, rigid: bool = False) -> Waveforms:
        """The posterior with departures, or the best template alone."""
        bank, scan = self.bank, self.scan
        if rigid or self.family.model is None:
            best = scan.peak_amplitude * bank.atoms(np.array([scan.row]), scan.peak_time)
            return Waveforms(best[0], lambda: best, scan.peak_time, scan.log_evidence)
        quick, samples, count = self.family.quick, self.data.samples, len(bank.shapes)
        if bank.shapes.free_phase:
            scan = scan.thinned(BENT) if quick else scan
            return fit_chirp(bank, samples, scan.spread_over(count), self.nuisance)
        most = MAX_SAMPLES // (2 if quick else 1)
        return fit_bounce(bank, samples, scan.spread_over(count), self.nuisance, most)

    def fit(self, rigid: bool = False) -> "Estimate":
        """The posterior mean, and whatever the model's sliding atoms find beyond it."""
        data, model = self.data, self.family.model
        if model and self.family.slides:
            whitened, strain = SlidingFit(model, data.whitener).fit(data, self.time)
            time = data.times[abs(whitened.samples).argmax()]
            return Estimate(self, whitened, strain, time, whitened.snr**2 / 2)
        fit = self.waveforms(rigid)
        samples, strain = self.in_time(fit.mean, data.size)
        time = data.start + fit.time
        if model and model.scales and not rigid:
            rest = data.holding(data.samples - samples)
            more = SlidingFit(model, data.whitener).fit(rest, time, self.family.shapes.span)
            samples, strain = samples + more[0].samples, strain + more[1]
        return Estimate(self, data.holding(samples), strain, time, fit.log_evidence, rigid)

    def in_time(self, spectra: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Spectra of the bank as ``size`` samples across the segment: whitened, and as strain.

        The strain is built unwhitened, so it does not ring at the lines.
        """
        bank = self.bank
        whitened, strain = (
            from_coefficients(one, size) * np.sqrt(size / bank.size)
            for one in (spectra * bank.gain[: bank.reach], spectra)
        )
        return whitened, strain / bank.response.max()


@dataclass(frozen=True, eq=False)
class Estimate:
    """A signal in one detector, with the log of its Bayes factor against the rest of the data."""

    look: Look
    whitened: Segment
    strain: np.ndarray
    time: float
    log_evidence: float
    rigid: bool = False

    @cached_property
    def seen(self) -> float:
        """Its squared SNR, less what the nuisance could mimic."""
        spectrum, nuisance = self.whitened.spectrum, self.look.nuisance
        return float(np.vdot(spectrum, nuisance.discount(spectrum) if nuisance else spectrum).real)

    @property
    def log_likelihood(self) -> float:
        return self.look.data @ self.whitened - self.seen / 2

    def scaled(self, factor: float) -> "Estimate":
        whitened = self.whitened.holding(factor * self.whitened.samples)
        return replace(self, whitened=whitened, strain=factor * self.strain)

    def draws(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of plausible waveforms, whitened and as strain, across the segment at any rate."""
        look, model = self.look, self.look.family.model
        if model and look.family.slides:
            return SlidingFit(model, look.data.whitener).draws(self.whitened, self.time)
        return look.in_time(look.waveforms().draw().astype(np.complex64), 2 * look.bank.reach)


@cache
def shipped_families() -> tuple[Family, ...]:
    """Aligned-spin mergers, heavy ones with higher harmonics, and supernovae's bounces."""
    rates = {"mergers": MERGER_RATE, "harmonics": HARMONIC_SHARE * MERGER_RATE}
    families = []
    for name, rate in rates.items():
        model = Model.load(name)
        assert model.shapes is not None
        mass = model.shapes.parameters["chirp_mass"]
        rarity = np.minimum(mass / COMMONEST, 1) ** 0.5 * np.maximum(mass / HEAVIEST, 1) ** -RARITY
        shapes = replace(model.shapes, weights=model.shapes.weights * rarity)
        expected = rate / MERGER_RATE / 2
        families.append(Family("merger", shapes, rate, model, expected=expected, quick=True))
    supernovae = Family.of("supernova", Model.load("supernova"))
    return *families, replace(supernovae, rate=SUPERNOVA_RATE, expected=1e-5, quick=True)


@lru_cache(maxsize=24)
def inspiral_family(frequency: float) -> Family | None:
    """The stretches of inspiral that pass a frequency, if any binary's does."""
    shapes = inspirals(frequency)
    return Family("inspiral", shapes, INSPIRAL_RATE) if shapes else None
