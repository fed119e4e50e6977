import pytest

from endostudio.vision.intake import is_pseudonym


@pytest.mark.parametrize("code", ["LAR-014", "17", "patient1", "ENT-LAR-2024-017", "P_00000123"])
def test_study_codes_pass(code):
    assert is_pseudonym(code)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Rossi",
        "Mario Rossi 1",
        "SMITH_JOHN_7",
        "MarioRossi1",
        "R-1956-03-12",
        "R12031956",
        "=1+1",
    ],
)
def test_names_and_dates_do_not(text):
    assert not is_pseudonym(text)
