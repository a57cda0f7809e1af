from . import sparse as sparse
from .batch.run import clean_files as clean_files
from .errors import GwsiftError as GwsiftError
from .io.catalogs import read_catalog as read_catalog
from .io.matching import match as match
from .io.reading import read as read
from .io.spectra import read_spectrum as read_spectrum
from .io.triggers import read_triggers as read_triggers
from .jobs.clean import Result as Result
from .jobs.clean import clean as clean
from .jobs.denoise import denoise as denoise
from .jobs.live.stream import Stream as Stream
from .jobs.match import Match as Match
from .jobs.recovery import Recovery as Recovery
from .jobs.settings import Settings as Settings
from .models.catalog import Catalog as Catalog
from .models.catalog import Waveform as Waveform
from .models.model import Model as Model
from .report.api import plot as plot
from .report.api import plot_spectrum as plot_spectrum
from .report.api import save_report as save_report
from .report.atoms import plot_model as plot_model
from .report.waveform import plot_waveform as plot_waveform
from .sparse import Dictionary as Dictionary
from .training.api import train as train

__version__: str
