"""The simulated biobank's people, as the raw files that a steward starts from. All but the codes is made up."""

from pathlib import Path

import numpy as np
import pandas as pd

from tabveil.cohorts.simulation import simulate_biobank
from tabveil.seeds import stream
from tabveil.stored import Array

RECIPES = sorted((Path(__file__).parent / "recipes").glob("*.toml"))

_END = np.datetime64("2024-12-31")
_METABOLITES = 60
# The ICD-7 and ICD-9 codes of the cancers among the people's first diagnoses. The other diagnoses go to the journal.
_CANCERS = {
    "C61": ("177", "185"),
    "C50.9": ("170", "174.9"),
    "C18.7": ("153.3", "153.3"),
    "C34.1": ("162.1", "162.3"),
    "C43.5": ("190.5", "172.5"),
    "C45.0": ("162.2", "163.9"),
}
# More cancers, by the share of people who have them.
_FURTHER = {
    ("191.3", "173.3"): 0.012,
    ("181.0", "188.9"): 0.010,
    ("154.0", "154.1"): 0.008,
    ("200.1", "200.1"): 0.006,
    ("180.0", "189.0"): 0.005,
    ("157", "157.0"): 0.004,
    ("204.0", "204.1"): 0.003,
    ("193.0", "191.9"): 0.002,
    ("155.0", "155.0"): 0.001,
    ("155.1", "156.0"): 0.001,
    ("199", "199.1"): 0.001,
}
_CONTACTS = {"M54.5": 0.3, "J06.9": 0.3, "K21.9": 0.15, "F32.9": 0.15, "E78.0": 0.1}


def simulate_raw_biobank(people: int, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Give six linked tables, with the gaps and strays that real ones have."""
    base, rng = simulate_biobank(people, seed), stream(seed, "raw biobank")
    base["visit_date"] = base["visit_date"].astype("datetime64[s]")
    base["diagnosis_date"] = base["diagnosis_date"].astype("datetime64[s]")
    visits, register, journals = _visits(base, rng), _register(base, rng), _journals(base, rng)
    events = [visits["visit_date"], register["diagnosis_date"], journals["contact_date"]]
    samples = _samples(visits, rng)
    return {
        "consent": _consent(base, pd.concat(events).groupby(level=0).max(), rng),
        "questionnaires": visits.sort_values("visit_date", kind="stable"),
        "register": register,
        "journals": journals.sort_values("contact_date", kind="stable"),
        "samples": samples,
        "metabolomics": _metabolomics(samples, rng),
    }


def _days(counts: Array | pd.Series) -> Array:
    return np.asarray(counts).astype(np.int64).astype("timedelta64[D]")


def _between(start: pd.Series, rng: np.random.Generator) -> pd.Series:
    """Give a random day from each date to the end of follow-up."""
    return start + _days((_END - start).dt.days * rng.random(len(start)))


def _consent(base: pd.DataFrame, last_seen: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    death = _between(last_seen, rng).where(base["died"] == "yes")
    return base[["participant_id", "sex", "centre"]].assign(
        cohort=rng.choice(["main", "pilot"], len(base), p=[0.96, 0.04]),
        consent=rng.choice(["given", "withdrawn"], len(base), p=[0.995, 0.005]),
        birth_date=base["visit_date"] - _days((base["age"] + rng.uniform(0.01, 0.99, len(base))) * 365.25),
        death_date=death,
        status_date=death.fillna(pd.Timestamp(_END)),
    )


def _visits(base: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Begin with each person's examination, and let the measurements drift at the later ones."""
    counts = rng.choice(np.arange(1, 7), len(base), p=[0.45, 0.33, 0.14, 0.05, 0.02, 0.01])
    visits = base.loc[base.index.repeat(counts)].drop(
        columns=["centre", "sex", "age", "diagnosis", "diagnosis_date", "died"]
    )
    number = visits.groupby(level=0).cumcount().to_numpy()

    def drift(scale: float, trend: float = 0) -> Array:
        return np.asarray((number > 0) * rng.normal(trend * number, scale))

    visits["visit_date"] += _days(number * 600 + drift(40))
    visits["weight_kg"] = (visits["weight_kg"] + drift(2, 0.4)).round(1)
    visits["bmi"] = (visits["weight_kg"] / (visits["height_cm"] / 100) ** 2).round(1)
    visits["systolic"] += 2 * drift(3, 0.5).round().astype(int)
    visits["cholesterol"] = (visits["cholesterol"] + drift(0.3)).clip(2).round(2)
    visits["glucose"] = (visits["glucose"] + drift(0.2)).round(1)
    return visits


def _register(base: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    shares = np.array(list(_FURTHER.values()))
    first = base[base["diagnosis"].isin(_CANCERS)]
    at_risk = base[rng.random(len(base)) < shares.sum() * np.exp((base["age"] - 52) / 18)]
    benign = base[rng.random(len(base)) < 0.02]
    codes = np.array(
        [
            *(_CANCERS[code] for code in first["diagnosis"]),
            *rng.choice(list(_FURTHER), len(at_risk), p=shares / shares.sum()),
            *[("153.3", "153.3")] * len(benign),
        ]
    ).reshape(-1, 2)
    later = pd.concat([at_risk, benign])
    register = pd.concat([first, later])[["participant_id"]]
    register["diagnosis_date"] = np.concatenate([first["diagnosis_date"], _between(later["visit_date"], rng)])
    # The register always has ICD-7, unless the row is uncoded, and has ICD-9 only in later years.
    coded = rng.random(len(register)) > 0.01
    register["icd7"] = np.where(coded, codes[:, 0], "")
    register["icd9"] = np.where(coded & (register["diagnosis_date"].dt.year >= 2015), codes[:, 1], "")
    register["behaviour"] = np.repeat(["malignant", "benign"], [len(first) + len(at_risk), len(benign)])
    register["stage"] = rng.choice(["I", "II", "III", "IV"], len(register))
    return register.sort_values("diagnosis_date", kind="stable")


def _journals(base: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    diagnosed = base[base["diagnosis"].notna() & ~base["diagnosis"].isin(_CANCERS)]
    seen = base.loc[base.index.repeat(rng.poisson(1.0, len(base)))]
    codes = rng.choice(list(_CONTACTS), len(seen), p=list(_CONTACTS.values()))
    seen = seen.assign(diagnosis=codes, diagnosis_date=_between(seen["visit_date"], rng))
    journals = pd.concat([diagnosed, seen])[["participant_id", "diagnosis_date", "diagnosis"]]
    return journals.set_axis(["participant_id", "contact_date", "icd10"], axis=1)


def _samples(visits: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    drawn = visits[visits["cholesterol"].notna()].reset_index(drop=True)
    return pd.DataFrame(
        {
            "sample_id": [f"S{number:07}" for number in rng.permutation(len(drawn)) + 1],
            "participant_id": drawn["participant_id"],
            "sampling_date": drawn["visit_date"],
            "project": rng.choice(["heart", "diabetes", "cancer", "ageing"], len(drawn), p=[0.4, 0.3, 0.2, 0.1]),
            "bmi": drawn["bmi"],
        }
    )


def _metabolomics(samples: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    assayed = samples[rng.random(len(samples)) < 0.04]
    causes = np.column_stack([(assayed["bmi"] - 26) / 4, rng.normal(size=(len(assayed), 4))])
    levels = np.exp(causes @ rng.normal(0, 0.15, (5, _METABOLITES)) + rng.normal(0, 0.2, (len(assayed), _METABOLITES)))
    results = pd.DataFrame(levels.round(3), columns=[f"metabolite_{number + 1:02}" for number in range(_METABOLITES)])
    results.insert(0, "sample_id", assayed["sample_id"].to_numpy())
    results["edta_plasma"] = results["metabolite_01"].where(rng.random(len(results)) < 0.05)
    return results
