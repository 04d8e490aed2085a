"""Reports neither read nor write what the whole process shares."""

import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import matplotlib
import pytest
from matplotlib.figure import Figure

import featreport as fr
from featreport.core.errors import silenced, warn
from featreport.reporting.charts.svg import svg_file
from featreport.reporting.content import Chart

UNUSUAL = {
    "axes.autolimit_mode": "round_numbers",
    "axes.formatter.use_mathtext": True,
    "axes.grid": True,
    "axes.unicode_minus": False,
    "figure.constrained_layout.use": True,
    "font.family": "serif",
    "font.size": 30,
    "lines.linewidth": 7,
    "path.sketch": (1, 100, 2),
    "svg.fonttype": "path",
    "text.usetex": True,
    "xtick.minor.visible": True,
}
LINE = Chart("line", "A line", "", "", lambda axes: axes.plot([0, 1]))


def settings():
    return dict(dict.items(matplotlib.rcParams))


def on_another_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result(timeout=60)


def test_reports_on_threads_equal_serial_ones(mtcars, logistic):
    def page(number):
        results = [fr.lm("mpg ~ wt", mtcars), fr.step(fr.lm("mpg ~ wt + drat", mtcars)), logistic]
        return fr.report(results[number % 3]).html()

    serial, before = [page(number) for number in range(3)], settings()
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(page, range(6))) == serial * 2
    assert settings() == before
    assert not [each for each in warnings.filters if each[2] is fr.FeatreportWarning]


def test_the_user_s_settings_do_not_change_a_report(logistic):
    usual = fr.report(logistic).html()
    with matplotlib.rc_context(UNUSUAL):
        before = settings()
        assert fr.report(logistic).html() == usual
        assert settings() == before


def test_the_user_can_plot_and_change_settings_while_we_draw():
    widths = []

    def user_s_plot():
        widths.append(Figure().add_subplot().plot([0, 1])[0].get_linewidth())
        matplotlib.rcParams["lines.linewidth"] = 9

    def interrupted(axes):
        on_another_thread(user_s_plot)
        LINE.draw(axes)

    with matplotlib.rc_context({"lines.linewidth": 7}):
        assert svg_file(replace(LINE, draw=interrupted)) == svg_file(LINE)
        assert widths == [7]
        assert matplotlib.rcParams["lines.linewidth"] == 9
        assert b"featreport" not in pickle.dumps(matplotlib.rcParams)


def test_silence_holds_in_its_own_thread_alone_and_ends_with_an_error():
    with warnings.catch_warnings(record=True, action="always") as caught:
        with pytest.raises(KeyError), silenced():
            warn("ours")
            on_another_thread(lambda: warn("theirs"))
            raise KeyError
        warn("later")
    assert [str(each.message) for each in caught] == ["theirs", "later"]


def test_drawing_needs_no_warning_filter(awkward, study, monkeypatch):
    awkward.html()  # libraries set filters when they are first imported
    callers, enter = set(), warnings.catch_warnings.__enter__

    def noted(self):
        callers.add(sys._getframe(1).f_globals["__name__"].partition(".")[0])
        return enter(self)

    with warnings.catch_warnings(action="error"):  # as of a glyph that the font lacks
        monkeypatch.setattr(warnings.catch_warnings, "__enter__", noted)
        assert "価格" in awkward.html()
        study.plot("profile")
    assert callers <= {"pandas"}  # it does so on looking up a dtype


def test_the_profile_names_its_ticks(mtcars):
    axes = fr.pls_vip("mpg ~ .", mtcars).plot("profile").axes[0]
    names = [mtcars.columns[1 + int(at)] for at in axes.get_xticks()]
    assert names and [label.get_text() for label in axes.get_xticklabels()] == names
