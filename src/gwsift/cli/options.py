"""The options that the commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Files = Annotated[
    list[Path] | None,
    Argument(metavar="FILE", help="Strain: GWF, HDF5, text, CSV, npy, or a LAL cache of them."),
]
Channel = Annotated[
    list[str] | None,
    Option("--channel", metavar="NAME", help="Channel to read, where a file holds several."),
]
Detector = Annotated[
    list[str] | None,
    Option(
        "--detector",
        metavar="IFO",
        help="Detector to use or fetch, such as L1; or that of a file which does not say.",
    ),
]
Event = Annotated[
    str | None,
    Option("--event", metavar="NAME|TIME", help="Fetch open data around an event or a time."),
]
Start = Annotated[str | None, Option("--start", metavar="TIME", help="Start, as GPS or UTC.")]
End = Annotated[str | None, Option("--end", metavar="TIME", help="End, as GPS or UTC.")]
SampleRate = Annotated[
    float | None,
    Option("--sample-rate", metavar="HZ", help="Rate of a file that does not say, or to fetch."),
]
T0 = Annotated[
    str | None,
    Option("--t0", metavar="TIME", help="Time of the first sample of a file that does not say."),
]
Asd = Annotated[
    list[str] | None,
    Option("--asd", metavar="[IFO:]FILE", help="The noise's amplitude spectral density."),
]
Psd = Annotated[
    list[str] | None,
    Option("--psd", metavar="[IFO:]FILE", help="The noise's power spectral density."),
]
GlitchModel = Annotated[
    str | None, Option("--model", metavar="FILE", help="A glitch model from 'gwsift train'.")
]
Band = Annotated[
    tuple[float, float] | None,
    Option("--band", metavar="LOW HIGH", help="Search and fit only here, Hz."),
]
Whitened = Annotated[bool, Option("--whitened", help="The strain is already whitened.")]
TimeUnit = Annotated[
    str | None,
    Option("--time-unit", metavar="s|ms|us|M", help="Unit of a catalog's times."),
]
TotalMass = Annotated[
    list[float] | None,
    Option("--total-mass", metavar="MSUN", help="For times in M; repeat it for several masses."),
]
SkipBefore = Annotated[
    float | None,
    Option("--skip-before", metavar="TIME", help="Drop a catalog's samples before this time."),
]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the results of an earlier run.")]
