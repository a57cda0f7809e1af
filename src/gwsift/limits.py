"""The stated limits on input. Each lies well beyond what detectors and catalogs produce."""

# Hz. Below this, too little of the detectors' band is left to tell a glitch from a merger.
MIN_SAMPLE_RATE = 512
# Hz. Strain is recorded at 16384 Hz (LIGO, KAGRA) or 20000 Hz (Virgo).
MAX_SAMPLE_RATE = 65536
# Seconds of unbroken strain needed to estimate the noise from the data themselves.
MIN_DURATION = 8.0
# Seconds of strain that can be cleaned when the noise's spectrum is given.
MIN_DURATION_WITH_ASD = 2.0
# Characters in one text table, unpacked. GWOSC's 4096 s at 16384 Hz take 1.6e9.
MAX_TABLE_CHARACTERS = 2**33
# Values in a table that is read whole. A long simulation's mode has about a million.
MAX_TABLE_VALUES = 2**26
# Characters in one line of a text table. A row of a Gravity Spy release has about a thousand.
MAX_LINE_LENGTH = 2**20
# Bytes in a waveform catalog, unpacked. The (2,2) modes of the whole SXS catalog take about 2e9.
MAX_CATALOG_BYTES = 2**32
# Waveforms in a catalog.
MAX_CATALOG_WAVEFORMS = 100_000
# Samples in a catalog, evenly sampled: 8192 s of waveforms at 16384 Hz.
MAX_CATALOG_SAMPLES = 2**27
# Bytes that the arrays of one model unpack to, and their number. The shipped ones hold a few MiB.
MAX_MODEL_BYTES = 2**29
MAX_MODEL_ARRAYS = 1000
# Samples of one channel in one file: 36 hours at 16384 Hz, where files hold 4096 s.
MAX_FILE_SAMPLES = 2**31
# Samples that are held in memory at once (2 GiB): four 4096 s files at 16384 Hz.
MAX_LOADED_SAMPLES = 2**28
# Seconds of open data that one command downloads for each detector: about a day.
MAX_FETCH_DURATION = 100_000
# Atoms in one dictionary. The solvers keep every pair's product, 1.2 GB at this size.
MAX_ATOMS = 10_000
# Samples in one atom. Beyond this the coder's 32-bit sums could overflow.
MAX_ATOM_LENGTH = 2**22
# Atoms in one dictionary to be trained, and samples in each. The published sweeps end at 2500
# atoms of 1024 samples.
MAX_TRAINED_ATOMS = 4096
MAX_TRAINED_LENGTH = 4096
# Seconds that the atoms of a learned group last. Longer glitches are tracks.
MAX_GROUP_DURATION = 4.0
# Dictionaries tried in one training run. The published sweeps try a few dozen.
MAX_SWEEP = 1000
# Samples in all the aligned waveforms of a signal model or of a catalog to match: 4000 of 1 s at
# 8192 Hz.
MAX_SHAPE_SAMPLES = 2**25
# Local worker processes, each of which takes some 400 MB. More belong on a cluster.
MAX_WORKERS = 256
# Samples in all the patches drawn for one dictionary, 4 GiB. 30,000 patches of 1024 hold 3e7.
MAX_PATCH_SAMPLES = 2**29
# Seconds of strain from which a signal is recovered when the noise's spectrum is given.
MIN_KNOWN_NOISE_DURATION = 0.25
# Seconds either side of a named time within which a signal is looked for. For more, name none.
MAX_WINDOW = 2.0
# Glitch models drawn from a posterior. A 90% band needs about a hundred.
MAX_DRAWS = 10_000
