from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.shortcuts import render

from endostudio.platform.clinical_sheet import MOST_BYTES, read_sheet
from endostudio.platform.forms import ClinicalSheetForm
from endostudio.platform.models import Patient
from endostudio.platform.pages import FORM, MemberRequest, member_page, page_of, posted, submit
from endostudio.platform.permissions import Permission
from endostudio.platform.services.patients import attach_findings


@member_page(Permission.UPLOAD, FORM)
def clinical_data(request: MemberRequest) -> HttpResponse:
    def attach(sheet: UploadedFile, add_patients: bool) -> dict[str, Any]:
        read = read_sheet(sheet.read(MOST_BYTES + 1))
        attached = attach_findings(read.rows, add_patients)
        return {"attached": attached, "ignored_columns": read.ignored_columns}

    form = ClinicalSheetForm(posted(request), request.FILES or None)
    outcome = submit(form, attach) or {}
    patients = page_of(request, Patient.objects.prefetch_related("findings"), 100)
    return render(
        request, "platform/clinical_data.html", {"form": form, "page": patients, **outcome}
    )
