import io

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


def test_a_figure_that_is_drawn_on_again_shows_nothing_of_the_first_transient(run):
    def pixels(figure):
        image = io.BytesIO()
        figure.savefig(image, format="rgba")
        return image.getvalue()

    first = compare(*run, run.findings.transients[0], duration=4)
    second = compare(*run, run.findings.transients[2])
    used = draw_transient(Figure(), first)
    shown = pixels(used)
    assert pixels(draw_transient(used, second)) == pixels(draw_transient(Figure(), second)) != shown
