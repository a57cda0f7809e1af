"""Measure what each threshold on the odds would do: python scripts/calibrate_threshold.py

Heavy mergers in one detector are the signals most like glitches, so they set the threshold. Real
blips and tomtes, judged by a model built without their detector, show what it costs.
"""

import sys
from pathlib import Path

import numpy as np

from gwsift.inference.scenes import THRESHOLD

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from markdown_tables import print_table
from scenes import SHORT, Scenes, clean, command_line

THRESHOLDS = (4, 6, 8, 10, 12, 16)


def log_odds(samples: np.ndarray, base: object = None) -> float:
    """The highest log odds of a glitch that any row has; minus infinity if there is none."""
    rows = clean(samples, base).findings.transients
    # What passed the threshold and was spared all the same would be spared at any threshold.
    odds = (row.log_odds for row in rows if row.patch or row.log_odds <= THRESHOLD)
    return max((one for one in odds if np.isfinite(one)), default=-np.inf)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--trials", type=int, default=500)
    arguments = parser.parse_args()
    scenes, rng = Scenes(arguments.data), np.random.default_rng(arguments.seed)
    odds = {}
    snrs = np.exp(rng.uniform(np.log(8), np.log(100), arguments.trials))
    odds["mergers of 100–300 M☉, SNR 8–100"] = [
        log_odds(scenes.noise(rng) + scenes.merger(rng, snr, (100, 300))) for snr in snrs
    ]
    for snr in (10, 15, 30):
        odds[f"blips and tomtes of SNR {snr}"] = [
            log_odds(scenes.noise(rng) + scenes.shape(one, snr), scenes.model_without(one.detector))
            for one in scenes.glitches(SHORT) * 4
        ]

    rows = [
        [name, len(values), *(f"{np.mean(np.greater(values, one)):.1%}" for one in THRESHOLDS)]
        for name, values in odds.items()
    ]
    title = f"The share above each threshold; gwsift uses {THRESHOLD:g}"
    print_table(title, ["Transients", "Trials", *map(str, THRESHOLDS)], rows)


if __name__ == "__main__":
    main()
