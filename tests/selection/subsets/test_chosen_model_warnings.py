import pytest

import featreport as fr


def test_separation_in_the_chosen_model_is_raised_at_once():
    with pytest.warns(fr.FeatreportWarning) as caught:
        fr.best_subsets("Species ~ .", fr.load_dataset("iris"), family="binomial")
    assert any("separation" in str(warning.message) for warning in caught)
