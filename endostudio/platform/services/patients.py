from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.utils.crypto import salted_hmac

from endostudio.platform.clinical_sheet import SheetRow
from endostudio.platform.models import ClinicalFinding, Patient
from endostudio.vision.errors import BadInput
from endostudio.vision.intake import PSEUDONYM_RULE, checked_pseudonym, is_pseudonym

BARRED = "The patient with this pseudonym was erased. An admin can allow it again, under Erasure."

# Each gives the digests of pseudonyms that may not come back.
bars: list[Callable[[], Iterable[str]]] = []


def digest_of(pseudonym: str) -> str:
    return salted_hmac("patient.bar", pseudonym.strip().lower(), algorithm="sha256").hexdigest()


def barred() -> Callable[[str], bool]:
    """A test that can be put to many pseudonyms."""
    digests = {digest for bar in bars for digest in bar()}
    return lambda pseudonym: bool(digests) and digest_of(pseudonym) in digests


def patient_called(pseudonym: str) -> Patient:
    """The patient with this pseudonym in any letter case, new if need be."""
    pseudonym = checked_pseudonym(pseudonym)
    if barred()(pseudonym):
        raise BadInput(BARRED)
    defaults = {"pseudonym": pseudonym}
    return Patient.objects.get_or_create(pseudonym__iexact=pseudonym, defaults=defaults)[0]


@dataclass(frozen=True)
class Attached:
    patients: int
    unmatched_rows: list[int]


@transaction.atomic
def attach_findings(rows: Sequence[SheetRow], add_patients: bool) -> Attached:
    """Replaces the findings of each patient that the sheet lists."""
    patients = {patient.pseudonym.lower(): patient for patient in Patient.objects.all()}
    findings: dict[Patient, dict[tuple[str, str], None]] = {}
    unmatched, is_barred = [], barred()
    for row in rows:
        code = row.patient.lower()
        if not is_pseudonym(row.patient):
            raise BadInput(f"Row {row.number} has no valid pseudonym. {PSEUDONYM_RULE}")
        if code not in patients and add_patients and not is_barred(code):
            patients[code] = Patient.objects.create(pseudonym=row.patient)
        if code not in patients:
            unmatched.append(row.number)
        elif row.site or row.histology:
            findings.setdefault(patients[code], {})[row.site, row.histology] = None
    ClinicalFinding.objects.filter(patient__in=findings).delete()
    ClinicalFinding.objects.bulk_create(
        ClinicalFinding(patient=patient, site=site, histology=histology)
        for patient, distinct in findings.items()
        for site, histology in distinct
    )
    return Attached(len(findings), unmatched)
