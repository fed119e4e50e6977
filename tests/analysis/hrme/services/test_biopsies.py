import numpy as np
import pytest

from endostudio.analysis.hrme.models import Biopsy
from endostudio.analysis.hrme.services import biopsies
from endostudio.analysis.hrme.study import cases_of, report_on
from endostudio.platform.clinical_sheet import SheetRow
from endostudio.platform.services.patients import attach_findings
from endostudio.vision.errors import BadInput
from tests.analysis.hrme.support import NEOPLASTIC, field

BLANK = np.zeros((32, 32, 3), np.uint8)


def test_moderate_dysplasia_or_worse_is_neoplastic():
    truths = [Biopsy(histology=histology).truth for histology in Biopsy.Histology]
    assert truths == ["benign"] * 2 + ["neoplastic"] * 4


def test_a_biopsy_takes_its_worst_confident_verdict(clinic, hospital):
    clinic.calibrate()
    unclear = field(blur=1)
    clinic.biopsy("carcinoma", field(), field(NEOPLASTIC), unclear)
    clinic.biopsy("moderate-dysplasia", unclear, field())
    clinic.biopsy("benign", unclear)
    clinic.biopsy("benign", BLANK)
    clinic.biopsy("", field())
    hospital.work()
    verdicts = [case.verdict for case in cases_of(clinic.project)]
    assert verdicts == ["neoplastic", "benign", "cannot classify", None, "benign"]
    report = report_on(clinic.project)
    assert report.left_out == {"No image could be measured": 1, "No histology yet": 1}
    (group,) = report.groups
    shares = [str(figure.nd_ci) for figure in group.study.figures]
    assert shares == ["50% (1/2)", "100% (1/1)", "0% (0/1)"]


def test_an_image_is_of_one_biopsy_and_of_its_patient(clinic, hospital):
    first = clinic.biopsy("benign", BLANK)
    new = Biopsy(project=clinic.project, patient=first.patient)
    for images, why in [
        ([], "at least one"),
        (first.results.all(), "belongs to Biopsy"),
        (clinic.add(BLANK, patient="P-2"), "of its patient"),
    ]:
        with pytest.raises(BadInput, match=why):
            biopsies.save(hospital.annotator, new, "benign", images)
    assert Biopsy.objects.get() == first
    assert first.results.get().frame.status == "added"


def test_the_clinical_sheet_is_offered(clinic, hospital):
    (result,) = clinic.add(BLANK)
    attach_findings([SheetRow(1, "P-1", "Tongue", "severe dysplasia")], add_patients=False)
    page = clinic.page("hrme-new-biopsy", clinic.project.pk, result.frame.recording.patient_id)
    assert "Tongue: severe dysplasia" in page and '"severe-dysplasia" selected' in page
