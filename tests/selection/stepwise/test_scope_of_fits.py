import pytest

import featreport as fr


def test_fits_stand_for_their_formulas(mtcars):
    null, full = fr.lm("mpg ~ 1", mtcars), fr.lm("mpg ~ .", mtcars)
    expected = str(fr.step(null, scope=full.formula))
    for scope in (full, (null, full), {"lower": null, "upper": full}):
        assert str(fr.step(null, scope=scope)) == expected


@pytest.mark.parametrize("options", [{"direction": "forward"}, {"scope": "mpg ~ ."}])
def test_a_scope_with_nothing_to_add_is_pointed_out(mtcars, options):
    with pytest.warns(fr.FeatreportWarning, match="no term to add"):
        assert fr.step(fr.lm("mpg ~ 1", mtcars), **options).selected == []
