from tabveil.cohorts import simulate_biobank


def test_the_simulated_biobank_is_repeatable_and_has_a_derived_bmi():
    people = simulate_biobank(2000, seed=1)
    assert people.equals(simulate_biobank(2000, seed=1))
    assert (people.weight_kg / (people.height_cm / 100) ** 2 - people.bmi).abs().max() < 0.051
