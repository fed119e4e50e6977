import pytest

from tests.analysis.hrme import routes as hrme


@pytest.mark.parametrize("number", [2**63, 10**30])
def test_too_large_an_id_names_no_row_even_where_the_key_is_a_foreign_key(hospital, number):
    api, biopsy = hospital.api(hospital.admin), hrme.rows(hospital)["hrme_biopsy"]
    for path in (f"hrme-results/{number}/nuclei", f"outcomes/{number}"):
        assert api.get(f"/api/v1/{path}/").status_code == 404
    page = hospital.browser(hospital.admin).get(hospital.url("hrme-image", number))
    assert page.status_code == 404
    for image in (number, -number - 1, str(number)):
        refusal = api.patch(f"/api/v1/hrme-biopsies/{biopsy.pk}/", {"images": [image]})
        assert refusal.status_code == 400 and "does not exist" in refusal.json()["detail"]
