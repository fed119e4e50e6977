from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from endostudio.platform.jobs import control
from endostudio.platform.pages import ACT, MemberRequest, go_back, member_page
from endostudio.platform.permissions import Permission


@member_page(Permission.VIEW, ACT)
def cancel_job(request: MemberRequest, pk: int) -> HttpResponse:
    control.cancel(get_object_or_404(control.visible_to(request.member), pk=pk))
    return go_back(request)


@member_page(Permission.VIEW, ACT)
def retry_job(request: MemberRequest, pk: int) -> HttpResponse:
    control.retry(get_object_or_404(control.visible_to(request.member), pk=pk))
    return go_back(request)
