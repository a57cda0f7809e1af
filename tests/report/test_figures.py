import numpy as np
from matplotlib.figure import Figure

from gwsift.report.comparison import compare
from gwsift.report.figures import draw_transient


def test_both_scans_share_a_colour_scale_and_a_true_frequency_axis(run):
    seen = compare(*run, run.findings.transients[0])
    figure = draw_transient(Figure(), seen)
    before, after = (axes.images[0] for axes in figure.axes[:2])
    assert before.get_clim() == after.get_clim() == (0, 8)
    assert np.array_equal(after.get_array(), seen.scans[1])
    rows = np.linspace(*before.get_extent()[2:], len(seen.frequencies))
    np.testing.assert_allclose(2**rows, seen.frequencies)
    for label in figure.axes[0].get_yticklabels():
        assert float(label.get_text()) == 2 ** label.get_position()[1]
