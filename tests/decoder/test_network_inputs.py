import numpy as np
import pytest
from gazetask.decoder.errors import InputError
from gazetask.decoder.geometry import Screen
from gazetask.decoder.inputs import Image, Timeline, Trace
from gazetask.decoder.inputs.trace import expand
from gazetask.decoder.window import RollingWindow
from gazetask.models import probe
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

LIVE = Trace(raw=False)


def fill(recipe, *samples, screen=None, window_s=6.0):
    rolling = RollingWindow(screen=screen, window_s=window_s)
    list(rolling.push(*samples))
    out = np.full(recipe.shape(window_s), np.inf, np.float32)
    recipe.fill(rolling.current(), out)
    return out


def smooth_gaze(rate_hz=1000, seconds=6):
    time_s = np.arange(round(rate_hz * seconds)) / rate_hz
    return time_s, 8 * np.sin(time_s), 5 * np.cos(0.7 * time_s), 1200 + 200 * np.sin(2 * time_s)


def test_timeline_at_1000_hz_is_the_samples_with_blinks_filled_and_their_pupil_zero():
    time_s, x, y, pupil = smooth_gaze()
    seen = ~np.isin(np.arange(6000), np.r_[:30, 2000:2150, 3000, 5900:6000])
    expected = [np.interp(time_s, time_s[seen], row[seen]) for row in (x, y)] + [pupil * seen]
    timeline = fill(Timeline(), time_s, np.where(seen, x, np.nan), y, pupil)
    np.testing.assert_allclose(timeline[0], expected, atol=1e-3)


@pytest.mark.parametrize("rate_hz", [25, 30, 120, 2000])
def test_any_rate_gives_the_inputs_of_1000_hz(rate_hz):
    def both(recipe):
        return fill(recipe, *smooth_gaze(rate_hz)), fill(recipe, *smooth_gaze())

    np.testing.assert_allclose(*(timeline[..., :-40] for timeline in both(Timeline())), atol=0.2)
    image, expected = both(Image())
    assert np.abs(image - expected).sum() < 0.03 * expected.sum()
    np.testing.assert_allclose(*Trace().split(np.array(both(Trace())))[1][:, :2], atol=0.35)


def test_a_window_of_another_length_is_stretched_over_the_timeline():
    timeline = fill(Timeline(), *smooth_gaze(seconds=5), window_s=2.0)
    np.testing.assert_allclose(timeline[0, 0], 8 * np.sin(3 + np.arange(6000) / 3000), atol=0.01)


def test_pupil_in_millimetres_is_scaled_and_no_pupil_is_the_usual_one():
    *gaze, pupil = smooth_gaze()
    np.testing.assert_allclose(fill(Timeline(), *gaze, pupil / 300)[0, 2], pupil, atol=0.01)
    assert (fill(Timeline(), *gaze)[0, 2] == 1200).all()
    np.testing.assert_array_equal(fill(Image(), *gaze), fill(Image("xy"), *gaze, pupil))


@pytest.mark.parametrize("recipe", [Timeline, Image])
@pytest.mark.parametrize("row", range(3))
def test_a_channel_matters_unless_it_is_left_out(recipe, row):
    gaze, changed = smooth_gaze(), list(smooth_gaze())
    changed[1 + row] *= 1.5
    without = recipe("xyp".replace("xyp"[row], ""))
    assert np.array_equal(fill(without, *gaze), fill(without, *changed))
    assert not np.array_equal(fill(recipe(), *gaze), fill(recipe(), *changed))


@pytest.mark.parametrize("channels", ["", "xz"])
def test_unknown_channels_are_refused(channels):
    with pytest.raises(InputError, match="x, y and p"):
        Image(channels)


def test_image_matches_a_matplotlib_scatter_shrunk_to_size():
    time_s, x, y, pupil = (row[:2400] for row in probe.trace(6))
    screen = Screen((1024, 768), size_deg=(23.8, 18))
    image = fill(Image(), time_s, x, y, pupil, screen=screen, window_s=2.4)[0]

    figure = Figure((8, 6), dpi=120)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1024), ylim=(0, 768))
    axes.axis("off")
    steps = np.arange(6000) / 2500
    x, y, pupil = (np.interp(steps, time_s, row) for row in (x, y, pupil))
    axes.scatter(x, y, s=pupil / 10 + 1, c=steps, cmap="gray_r", linewidths=0)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    expected = 1 - np.asarray(canvas.buffer_rgba())[..., 0].reshape(180, 4, 240, 4).mean((1, 3)) / 255
    assert np.abs(image - expected).sum() < 0.12 * expected.sum()


def test_trace_ignores_the_pupil_and_where_on_the_screen_gaze_is():
    time_s, x, y, pupil = smooth_gaze()
    np.testing.assert_allclose(
        *LIVE.split(np.array([fill(LIVE, time_s, x, y, pupil), fill(LIVE, time_s, x + 3, y - 2)]))[1],
        atol=1e-3,
    )


@pytest.mark.parametrize("part", [slice(0, 20), slice(-20, None)])
def test_trace_sees_both_ends_of_its_window(part):
    time_s, x, y, _ = smooth_gaze()
    moved = x.copy()
    moved[part] += 3
    before, after = Trace().split(np.array([fill(Trace(), time_s, row, y) for row in (x, moved)]))[1]
    assert np.abs(after[0] - before[0]).max() > 1


def test_a_short_trace_repeats_to_fill_the_channels():
    trace = Trace().split(fill(Trace(), *smooth_gaze(seconds=2))[None])[1]
    assert np.isnan(trace[..., :120]).all()
    np.testing.assert_array_equal(expand(trace), np.tile(expand(trace[..., 120:]), 3))


@given(
    rate_hz=st.floats(25, 2000), window_s=st.floats(0.5, 9), seconds=st.floats(0.5, 10),
    spread_deg=st.sampled_from([0, 5, 5000]), lost=st.sampled_from([0, 0.3, 1]),
    pupil=st.sampled_from([np.nan, -1, 0, 4, 1e12]),
)  # fmt: skip
def test_any_gaze_fills_every_input_with_numbers(rate_hz, window_s, seconds, spread_deg, lost, pupil):
    random = np.random.default_rng(0)
    time_s = np.arange(round(rate_hz * seconds)) / rate_hz
    x, y = random.normal(1, spread_deg, (2, len(time_s)))
    x[random.random(len(x)) < lost] = np.nan
    timeline, image, trace = (
        fill(recipe, time_s, x, y, np.full(len(x), pupil), window_s=window_s)
        for recipe in (Timeline(), Image(), LIVE)
    )
    assert np.isfinite(timeline).all() and np.isfinite(trace).all()
    assert image.min() >= 0 and image.max() < 1.001
