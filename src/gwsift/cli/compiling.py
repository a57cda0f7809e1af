"""Telling the user why a first run is slow."""

import logging

from gwsift.cli.terminal import console


class _Notice(logging.Handler):
    """Speaks once, however many kernels are compiled."""

    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            console(stderr=True).print("First run: compiling for this machine takes some seconds.")
            self.said = True


def announce_compiling() -> None:
    """From now on, say so on stderr if a kernel is not in Numba's cache."""
    logger = logging.getLogger("gwsift.sparse.jit")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Notice())
