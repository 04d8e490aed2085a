"""A good port of fixtures/printed/study.R."""

import pandas as pd
from parity import FIXTURES

import featreport as fr

STUDY = FIXTURES / "printed"
RACES = ["white", "black", "other race"]


def births():
    data = fr.load_dataset("birthwt")
    return data.assign(race=pd.Categorical.from_codes(data["race"].astype(int) - 1, RACES))


def study_fits(data=None):
    data = births() if data is None else data
    return [
        fr.glm("low ~ lwt + race", data, "binomial"),
        fr.glm("low ~ lwt + race + smoke + age + I(age^2) + ht", data, "binomial"),
        fr.lm("bwt ~ lwt * race + I(2 * lwt) + offset(10 * age)", data, weights="age"),
    ]
