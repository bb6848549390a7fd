"""A simulated biobank. Every person and every coefficient is made up; only the ICD-10 codes are real."""

import numpy as np
import pandas as pd

from tabveil.seeds import stream
from tabveil.stored import Floats, Mask

_CENTRES = {"North": 0.34, "Coast": 0.27, "Inland": 0.22, "South": 0.17}
_EDUCATION = np.array(["primary", "secondary", "university"])
_END_OF_FOLLOW_UP = np.datetime64("2024-12-31")
# Code: log-odds against no diagnosis, then their change with age, smoking, BMI and being male.
_DIAGNOSES = {
    "I10": (-1.9, 0.6, 0.1, 0.5, 0.1),
    "E11.9": (-2.8, 0.5, 0.2, 0.9, 0.3),
    "I21.9": (-3.7, 0.7, 0.8, 0.3, 0.7),
    "I63.9": (-3.9, 0.8, 0.5, 0.2, 0.2),
    "J44.9": (-4.4, 0.6, 1.9, -0.1, 0.0),
    "C34.1": (-5.4, 0.7, 2.2, -0.1, 0.1),
    "C18.7": (-4.5, 0.7, 0.2, 0.2, 0.2),
    "C43.5": (-5.0, 0.3, 0.0, 0.0, 0.0),
    "C50.9": (-2.9, 0.4, 0.1, 0.1, -30.0),
    "C61": (-33.0, 0.9, 0.0, 0.0, 30.0),
    "C45.0": (-9.6, 0.5, 0.3, 0.0, 0.5),  # These two are rare enough to be withheld.
    "G12.2": (-9.4, 0.4, 0.0, 0.0, 0.2),
}


def simulate_biobank(people: int = 20_000, seed: int = 0) -> pd.DataFrame:
    """Give one row a person: a health examination, a questionnaire with skip logic and a first diagnosis."""
    rng = stream(seed, "biobank")

    def noise(scale: float) -> Floats:
        return rng.normal(0, scale, people)

    def happens(log_odds: Floats | float) -> Mask:
        return np.asarray(rng.logistic(size=people) < log_odds)

    male = happens(-0.05)
    age = rng.triangular(25, 52, 80, people).astype(int)
    older = (age - 52) / 11
    visit = np.busday_offset(np.datetime64("2005-01-03"), rng.integers(0, 2860, people))
    schooling = np.digitize(noise(1) - 0.35 * older, [-0.8, 0.45])
    ever_smoked = happens(0.1 + 0.2 * older - 0.4 * schooling)
    smokes = ever_smoked & happens(-0.3 - 0.4 * older)
    height = (165.5 + 13 * male - 1.1 * older + noise(6.2)).round(1)
    weight = (np.exp(3.24 + 0.03 * male + 0.025 * older - 0.03 * schooling + noise(0.15)) * (height / 100) ** 2).round(
        1
    )
    bmi = (weight / (height / 100) ** 2).round(1)
    heavier = (bmi - 26) / 4
    systolic = 2 * np.rint((127 + 7 * older + 4 * heavier + 4 * male + noise(13)) / 2)
    diastolic = np.minimum(2 * np.rint((79 + 0.4 * (systolic - 127) + noise(7)) / 2), systolic - 14)
    crp = np.exp(0.2 + 0.45 * heavier + 0.3 * smokes + noise(1)).round(1)
    gave_blood = happens(2.2)

    risks = np.column_stack([np.ones(people), older, smokes + 0.4 * (ever_smoked & ~smokes), heavier, male])
    log_odds = np.column_stack([np.zeros(people), risks @ np.array(list(_DIAGNOSES.values())).T])
    diagnosis = np.array([None, *_DIAGNOSES])[(log_odds + rng.gumbel(size=log_odds.shape)).argmax(axis=1)]
    diagnosed = pd.notna(diagnosis)
    days_followed = (_END_OF_FOLLOW_UP - visit).astype(int)
    has_diabetes = diagnosis == "E11.9"

    def where(asked: Mask, answers: Floats, dtype: str = "float64") -> pd.Series:
        return pd.Series(answers).where(asked).astype(pd.api.types.pandas_dtype(dtype))

    return pd.DataFrame(
        {
            "participant_id": [f"SIM-{number:06}" for number in rng.permutation(people) + 1],
            "centre": rng.choice(list(_CENTRES), people, p=list(_CENTRES.values())),
            "visit_date": visit.astype(str),
            "sex": np.where(male, "male", "female"),
            "age": age,
            "education": where(happens(3.0), _EDUCATION[schooling], "str"),
            "smoking": np.where(smokes, "current", np.where(ever_smoked, "former", "never")),
            "cigarettes_a_day": where(smokes, 5 * np.ceil(rng.gamma(3, 0.7, people)), "Int64"),
            "age_stopped_smoking": where(
                ever_smoked & ~smokes, np.rint(18 + (age - 18) * rng.beta(3, 2, people)), "Int64"
            ),
            "births": where(~male, rng.binomial(6, 0.3 - 0.15 * (age < 35)).astype(float), "Int64"),
            "height_cm": height,
            "weight_kg": weight,
            "bmi": bmi,
            "systolic": systolic.astype(int),
            "diastolic": diastolic.astype(int),
            "cholesterol": where(gave_blood, (5.4 + 0.25 * older + 0.1 * heavier + noise(0.95)).clip(2).round(2)),
            "glucose": where(gave_blood, np.exp(1.66 + 0.03 * heavier + 0.25 * has_diabetes + noise(0.1)).round(1)),
            "crp": where(gave_blood, np.where(crp < 0.3, "<0.3", crp.astype(str)), "str"),
            "diagnosis": pd.Series(diagnosis, dtype="str"),
            "diagnosis_date": where(diagnosed, (visit + rng.integers(30, days_followed)).astype(str), "str"),
            "died": np.where(happens(-3.2 + 1.1 * older + 0.8 * smokes + 1.2 * diagnosed), "yes", "no"),
        }
    )
