import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from endostudio.platform.clinical_sheet import read_sheet
from endostudio.platform.models import ClinicalFinding, Patient
from endostudio.vision.errors import BadInput

CLEAN = 'patient,site,histology\nL-1,Larynx,"SCC, G2"\n1002,Tongue,Léukoplakia\n'
EXPECTED = [("L-1", "Larynx", "SCC, G2"), ("1002", "Tongue", "Léukoplakia")]


def values(content):
    return [(row.patient, row.site, row.histology) for row in read_sheet(content).rows]


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


ROWS = [
    ["Study 2024"],
    [],
    [None, "Patient ID", "Site", "Histology"],
    [None, *EXPECTED[0]],
    [],
    [None, 1002, "Tongue", "Léukoplakia"],
]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        "sep=;\nStudy, 2024;;\n\n PATIENT ;Site;Histology\n"
        "L-1;Larynx;SCC, G2\n;;\n1002;Tongue;Léukoplakia\n2 patients".encode(),
        "Histology\tPatient name\tPseudonym\tAnatomical site\n"
        "SCC, G2\tRossi\tL-1\tLarynx\nLéukoplakia\tNeri\t1002\tTongue".encode(),
        workbook([["Notes"]], ROWS),
    ],
    ids=["clean", "bom", "utf-16", "windows", "titled", "reordered", "excel"],
)
def test_sheets_as_people_save_them(content):
    assert values(content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "No header row"),
        (b"Patient name,site\nRossi,Larynx", "No header row"),
        (b"patient,site\n", "no patients"),
        (b"patient,site,location\nL-1,a,b", "Columns 2 and 3"),
        (b"patient,site,histology\nL-1,Larynx,SCC, G2", "Row 2 has more cells"),
        (b"PK\x03\x04 broken", "damaged"),
        (workbook(ROWS, ROWS), "Several worksheets"),
        (b"x" * 5_000_001, "up to 5 MB"),
    ],
    ids=range(8),
)
def test_unclear_sheets_are_refused_with_the_cause(content, cause):
    with pytest.raises(BadInput, match=cause):
        read_sheet(content)


def attach(hospital, text, **options):
    sheet = {"sheet": SimpleUploadedFile("sheet.csv", text.encode()), **options}
    return hospital.browser(hospital.admin).post(hospital.url("clinical-data"), sheet).text


def test_only_three_columns_are_stored(hospital):
    hospital.frames(1, patient="L-1")
    sheet = "Surname,DOB,Patient,Histology\nRossi,07/09/1956,l-1,Polyp\nNeri,01/01/1960,L-2,Cyst\n"
    page = attach(hospital, sheet)
    assert "2 other columns were not stored" in page and "matches row 3" in page
    assert list(ClinicalFinding.objects.values_list("patient__pseudonym", "site", "histology")) == [
        ("L-1", "", "Polyp")
    ]
    attach(hospital, sheet, add_patients="on")
    assert ClinicalFinding.objects.count() == Patient.objects.count() == 2


def test_a_name_in_the_patient_column_stores_nothing_and_is_not_repeated(hospital):
    page = attach(hospital, "Patient,Site\nL-1,Larynx\nRossi Mario,Larynx\n", add_patients="on")
    assert "Row 3 has no valid pseudonym" in page and "Rossi" not in page
    assert not Patient.objects.exists()
