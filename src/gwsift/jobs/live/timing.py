"""The stream's timetable, in seconds before the newest sample, and its budget of work."""

import math
from collections.abc import Callable

from gwsift.errors import GwsiftError

# Older samples are final. Searches answer in 5 s, and can spare two.
LAG = 2.0
# A transient that starts before this is judged now. The half second up to `LAG` holds its patch's
# lead, and all the rest shows whether it goes on as an inspiral does.
HORIZON = 1.5
# One that has ended before this has been seen whole: whitening spoils the last quarter second.
WHOLE = 0.5
# A glitch that has ended before this has shown that nothing follows from it.
CLEAR = 1.0
# Seconds of data that are taken on at once, however long a chunk is.
STEP = 1.0
# Seconds of past that are kept, and that give the spectrum. Eleven of its segments need 24.
HISTORY = 64.0
# Seconds of work for each second of data. One step of the core may overrun it by 0.2.
BUDGET = 0.7

LATE = "there was no time to judge it"


class Late(Exception):
    """Time is up."""


class Budget:
    """Time for work, which data earn as they come. It cannot be saved beyond one `STEP`."""

    def __init__(self, share: float, clock: Callable[[], float]) -> None:
        if not (isinstance(share, int | float) and share > 0):
            raise GwsiftError(f"the budget must be a positive number of seconds, not {share!r}")
        self._share, self._clock = share, clock
        self._left, self._deadline = share * STEP, math.inf

    def start(self, seconds: float) -> None:
        """Begin the work on so many seconds of data."""
        if math.isfinite(self._share):
            earned = min(self._left + self._share * seconds, self._share * STEP)
            self._deadline = self._clock() + earned

    def check(self) -> None:
        """Raise `Late` if it is spent."""
        if self._clock() > self._deadline:
            raise Late

    def stop(self) -> None:
        """End the work. An overrun is owed, but a stall of the machine is forgiven."""
        self._left = max(self._deadline - self._clock(), -self._share * STEP / 2)
