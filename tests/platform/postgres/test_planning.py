import json

from endostudio.platform.models import Patient
from endostudio.platform.tenancy import scope


def test_an_institution_newer_than_the_statistics_is_not_taken_for_empty(
    services, hospital, other_hospital
):
    Patient.objects.bulk_create(Patient(pseudonym=f"P-{number}") for number in range(2000))
    services.postgres.as_superuser("ANALYZE platform_patient", database="site0")
    with scope(other_hospital.institution):
        (explained,) = json.loads(Patient.objects.explain(format="json"))
    assert explained["Plan"]["Plan Rows"] > 100
