"""A pickle carries a result within one version, and says when it is from another."""

import copy
import pickle
import warnings

import pytest

import featreport as fr


@pytest.fixture
def fit(mtcars):
    return fr.glm("am ~ wt", mtcars, "binomial")


def pickled_by_another_version(value, protocol=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fr, "__version__", "0.0.1")
        return pickle.dumps(value, protocol)


@pytest.mark.parametrize("protocol", range(2, pickle.HIGHEST_PROTOCOL + 1))
def test_the_same_version_loads_silently(fit, protocol):
    for result in (fit, fit.summary(), fr.anova(fit), fr.step(fit), fr.cross_validate(fit)):
        with warnings.catch_warnings(action="error", category=fr.FeatreportWarning):
            copies = [pickle.loads(pickle.dumps(result, protocol)), copy.deepcopy(result)]
        assert all(each.to_json() == result.to_json() for each in [*copies, copy.copy(result)])


def test_another_version_warns_once_and_names_both(fit):
    saved = pickled_by_another_version([fit, fr.anova(fit)])
    with pytest.warns(fr.FeatreportWarning) as caught:
        loaded, _ = pickle.loads(saved)
    [warning] = caught
    assert f"pickled by featreport 0.0.1, and this is {fr.__version__}" in str(warning.message)
    assert loaded.coef.equals(fit.coef)


@pytest.mark.parametrize(
    ("name", "old_name", "error"),
    [
        (b"featreport.models.fit\n", b"featreport.models.gone\n", ModuleNotFoundError),
        (b"\nFit\n", b"\nGone\n", AttributeError),
    ],
)
def test_the_warning_comes_before_anything_is_found_missing(fit, name, old_name, error):
    saved = pickled_by_another_version(fit, protocol=2).replace(name, old_name)
    with pytest.warns(fr.FeatreportWarning, match="pickled by"), pytest.raises(error):
        pickle.loads(saved)
