"""The airquality study, which `featreport demo` reports."""

from featreport.comparison.compare import compare
from featreport.comparison.result import Comparison
from featreport.data.datasets import load_dataset

TITLE = "Temperature, ozone, wind and sunshine in New York, 1973"


def airquality_study() -> dict[str, Comparison]:
    """Each comparison under its heading."""
    air = load_dataset("airquality")
    summed = ["Temp ~ Ozone", "Temp + Wind ~ Ozone", "Temp + Wind + Solar.R ~ Ozone"]
    nested = ["Temp ~ Ozone", "Temp ~ Ozone + Wind", "Temp ~ Ozone + Wind + Solar.R"]
    return {
        "Columns added on the left: R sums them into three different responses": compare(
            summed, air, full=summed[-1], cp=True
        ),
        "Columns added on the right: do wind and sunshine help to predict temperature?": compare(
            nested, air
        ),
    }
