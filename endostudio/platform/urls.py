from allauth.account import views as account
from django.urls import path

from endostudio.platform.api import endpoints
from endostudio.platform.api.base import routes
from endostudio.platform.views import jobs, joining, members, onboarding, patients, projects

# Of allauth's pages only these are routed: there is no sign-up.
outside_institutions = [
    path("", joining.home, name="home"),
    path("sign-in/", account.login, name="account_login"),
    path("sign-in/closed/", account.account_inactive, name="account_inactive"),
    path("sign-out/", account.logout, name="account_logout"),
    path("password/", account.password_change, name="account_change_password"),
    path("setup/<str:key>/", joining.setup, name="setup"),
    path("join/<str:key>/", joining.join, name="join"),
    path("institutions/", onboarding.institution_list, name="institutions"),
    path("institutions/<int:pk>/invite/", onboarding.invite_first_admin, name="invite-admin"),
]

pages = [
    path("members/", members.members, name="members"),
    path("members/<int:pk>/", members.change_member, name="change-member"),
    path("invitations/<int:pk>/withdraw/", members.withdraw_invitation, name="withdraw-invitation"),
    path("tokens/", members.tokens, name="tokens"),
    path("tokens/<int:pk>/revoke/", members.revoke_token, name="revoke-token"),
    path("clinical-data/", patients.clinical_data, name="clinical-data"),
    path("projects/new/", projects.new_project, name="new-project"),
    path("projects/<int:pk>/settings/", projects.project_settings, name="project-settings"),
    path("projects/<int:pk>/labels/", projects.label_list, name="labels"),
    path("labels/<int:pk>/", projects.change_label, name="change-label"),
    path("jobs/<int:pk>/cancel/", jobs.cancel_job, name="cancel-job"),
    path("jobs/<int:pk>/retry/", jobs.retry_job, name="retry-job"),
]

api = [
    path("me/", endpoints.Me.as_view({"get": "retrieve"}), name="api-me"),
    *routes(
        projects=endpoints.Projects,
        labels=endpoints.Labels,
        patients=endpoints.Patients,
        jobs=endpoints.Jobs,
    ),
]
