import numpy as np
import pytest

import gwsift
from gwsift import Catalog, GwsiftError, Waveform

TONES = np.arange(200.0, 420, 10)


def ringing(tone, lag):
    return np.sin(2 * np.pi * tone * lag) * np.exp(-abs(lag) / 0.01) * (lag > 0)


def catalog(**parameters):
    lag = np.linspace(-0.05, 0.1, 1500)
    waveforms = {f"tone{tone:.0f}": Waveform(lag, 1e-21 * ringing(tone, lag)) for tone in TONES}
    return Catalog(waveforms, parameters)


def match(scene, signal, catalog, **options):
    return gwsift.match(scene.noise + signal, catalog, scene.asd, sample_rate=scene.rate, **options)


def tone(scene, frequency, snr=30):
    return scene.scaled(ringing(frequency, np.arange(scene.size) / scene.rate - 4), snr)


def test_the_neighbours_of_a_signal_rank_first_and_bracket_its_parameter(scene):
    kinds = np.where(TONES < 300, "low", "high")
    result = match(scene, -tone(scene, 333), catalog(tone=TONES, kind=kinds, snr=TONES * np.nan))
    assert result.table.colnames == ["name", "weight", "snr", "tone", "kind", "catalog_snr"]
    assert set(result.table["name"][:2]) == {"tone330", "tone340"}
    assert result.table["weight"].sum() == pytest.approx(1)
    assert list(result.estimates["parameter"]) == ["tone"]
    estimate, lower, upper = result.estimate("tone")
    assert estimate == 330
    assert 300 <= lower < 333 < upper <= 360
    with pytest.raises(GwsiftError, match="no estimate of 'mass'; there are tone"):
        result.estimate("mass")


def test_noise_matches_nothing(scene):
    result = match(scene, 0, catalog(tone=TONES))
    assert (len(result.table), len(result.estimates), result.recovery.detected) == (0, 0, False)
    assert "tone" in result.table.colnames


def test_the_built_in_grid_gives_a_merger_its_chirp_mass(scene):
    estimate, lower, upper = match(scene, scene.merger(5.0), "bbh").estimate("chirp_mass")
    truth = (36 * 29) ** 0.6 / 65**0.2
    assert estimate == pytest.approx(truth, rel=0.1)
    assert 0.75 * truth < lower < truth < upper < 1.3 * truth


def test_a_catalog_may_be_a_folder(scene, tmp_path):
    for name, waveform in catalog().waveforms.items():
        np.savetxt(
            tmp_path / f"{name}.txt", np.column_stack([1e3 * waveform.times, waveform.strain])
        )
    assert match(scene, tone(scene, 250), tmp_path, time_unit="ms").table["name"][0] == "tone250"


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [("nowhere", {}, "nowhere"), (7, {}, "not 7"), ("bbh", {"time_unit": "ms"}, "only to a")],
)
def test_a_bad_catalog_is_named(scene, given, options, cause):
    with pytest.raises(GwsiftError, match=cause):
        match(scene, 0, given, **options)


def test_a_left_out_supernova_is_matched_by_others_of_like_rotation(scene, data_dir):
    folder = data_dir / "catalogs"
    full = gwsift.read_catalog(
        folder / "dimmelmeier2008.tar.xz", folder / "dimmelmeier2008_parameters.csv", "ms"
    )
    name = "signal_s20a3o12_ls"
    samples = full.waveforms[name].sampled(scene.rate)
    samples *= np.minimum(1, np.arange(len(samples))[::-1] / 40)
    signal = scene.scaled(np.pad(samples, (16000, scene.size - 16000 - len(samples))), 20)
    result = match(scene, signal, full.select(set(full.names) - {name}))
    truth = full.parameters["Betai"][full.names.index(name)]
    assert result.estimate("Betai")[0] == pytest.approx(truth, rel=0.35)
