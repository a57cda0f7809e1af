import numpy as np

import gwsift
from gwsift.strain import simulate

RATE = 2048
SPECTRUM = simulate.design_spectrum(RATE)
NOISE = simulate.noise(np.random.default_rng(0), 8 * RATE, RATE, SPECTRUM)


def test_a_signal_is_drawn_around_its_peak_whitened_and_as_strain():
    merger = simulate.at_snr(simulate.merger(8 * RATE, RATE, 5, (36, 29)), 20, RATE, SPECTRUM)
    result = gwsift.denoise(NOISE + merger, "bbh", SPECTRUM, sample_rate=RATE)
    top, bottom, wave, residual, _ = gwsift.plot_waveform(result).axes
    times, drawn = top.lines[1].get_data()
    assert times[0] < -100 < 0 < times[-1]
    assert drawn.max() == result.whitened.value.max()
    assert f"SNR {result.snr:.1f}" in top.get_title("left")
    assert len(bottom.collections) == 1
    assert residual.images[0].get_array().max() < 5 < wave.images[0].get_array().max()


def test_no_signal_is_said_in_words():
    figure = gwsift.plot_waveform(gwsift.denoise(NOISE, sample_rate=RATE))
    assert [text.get_text() for text in figure.texts] == ["No signal"]
