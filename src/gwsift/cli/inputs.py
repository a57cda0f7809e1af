"""The strain and the spectra that the options name."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gwsift.cli.terminal import progress_bar
from gwsift.errors import GwsiftError

if TYPE_CHECKING:
    from gwsift.io.recording import Recording
    from gwsift.strain.spectrum import Spectrum

_PREFIXED = re.compile(r"([A-Za-z]\d)[:=](.+)")


def read_strain(files: list[Path] | None, **options: Any) -> "dict[str, Recording]":
    """`gwsift.read`, with a progress bar for downloads."""
    from gwsift.io.reading import read

    with progress_bar() as show:
        return read(files or [], progress=show, **options)


def by_detector(
    values: list[str] | None, detectors: Iterable[str], shared: bool = True
) -> dict[str, Path]:
    """The file for each detector, from values such as ``L1:FILE``.

    ``FILE`` alone is for the only detector or, if it may be ``shared``, for all.
    """
    files, detectors = {}, list(detectors)
    for value in values or []:
        found = _PREFIXED.fullmatch(value)
        if not found and not shared and len(detectors) > 1:
            raise _whose(value, detectors)
        for detector in [found[1].upper()] if found else detectors:
            if detector not in detectors:
                strain = ", ".join(detectors)
                raise GwsiftError(f"{value!r} is for {detector}; the strain is {strain}")
            if detector in files:
                raise GwsiftError(f"{value!r} is a second file for {detector}")
            files[detector] = Path(found[2] if found else value).expanduser()
    return files


def _whose(value: str, detectors: list[str]) -> GwsiftError:
    return GwsiftError(f"say which detector {value!r} is for, as in {detectors[0]}:{value}")


def spectrum_files(
    asd: list[str] | None, psd: list[str] | None, detectors: Iterable[str]
) -> list[Path]:
    """The files that ``--asd`` and ``--psd`` name, of which a detector may have only one."""
    return list(by_detector([*(asd or []), *(psd or [])], detectors).values())


def read_spectra(
    asd: list[str] | None, psd: list[str] | None, detectors: Iterable[str]
) -> "dict[str, Spectrum]":
    """The spectra that ``--asd`` and ``--psd`` name, by detector."""
    from gwsift.io import spectra
    from gwsift.strain.series import UNKNOWN_DETECTOR

    detectors, values = list(detectors), [*(asd or []), *(psd or [])]
    chosen: dict[str, Spectrum] = {}
    spectrum_files(asd, psd, detectors)  # Refuses two files for one detector.
    for value in values:
        files = by_detector([value], detectors)
        path = next(iter(files.values()))
        held = spectra.read_spectra(path, psd=value in (psd or []))
        if len(files) > 1 and "" in held:
            raise _whose(value, detectors)
        # A file's only spectrum may stand in for another detector's, if the user says so.
        lent = len(held) == 1 and (_PREFIXED.fullmatch(value) or detectors == [UNKNOWN_DETECTOR])
        chosen |= {name: spectra.choose(held, None if lent else name, path) for name in files}
    return chosen
