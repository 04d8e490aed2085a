import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.cli.demo import TITLE, airquality_study


@pytest.fixture(scope="session")
def demo():
    return fr.report(airquality_study(), title=TITLE)


@pytest.fixture(scope="session")
def study():
    return fr.select("Ozone ~ .", fr.load_dataset("airquality"), repeats=1)


@pytest.fixture(scope="session")
def logistic():
    return fr.glm("type ~ glu + bmi + ped", fr.load_dataset("Pima.tr"), "binomial")


@pytest.fixture(scope="session")
def awkward():
    """A report whose title, columns, levels and row names all look like markup."""
    random = np.random.default_rng(0)
    names = ["<script>x</script>", "a|b *c* [d](e)", "$x^2$ 5% & #", "W" * 300, "価格\x07"]
    data = pd.DataFrame(random.normal(size=(60, 5)), [f"<u>{i}$" for i in range(60)], names)
    data["y"] = data.sum(axis=1) + random.normal(size=60) / 4
    data["g"] = random.choice(["</svg>", "<img src=x>", "\\input{x}\n$"], 60)
    results = {
        "<em>one</em>": fr.lm("y ~ .", data),
        "two\n# three": fr.lm("y ~ g", data),
        "study": fr.select("y ~ .", data, repeats=1, folds=3),
    }
    return fr.report(results, title="</title><b>50% of $5 & more_")
