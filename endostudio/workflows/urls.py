from django.urls import path

from endostudio.platform.api.base import routes
from endostudio.workflows.api import labels as labels_api
from endostudio.workflows.views import labels, project_settings

pages = [
    path("projects/<int:pk>/settings/", project_settings.project_settings, name="project-settings"),
    path("labels/<int:pk>/retire/", labels.retire, name="retire-label"),
    path("labels/<int:pk>/merge/<int:into_id>/", labels.merge, name="merge-label"),
    path("labels/<int:pk>/bring-back/", labels.bring_back, name="bring-back-label"),
]

api = routes(labels=labels_api.LabelActs)
