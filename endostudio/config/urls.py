from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from endostudio.annotation import urls as annotation
from endostudio.datasets import urls as datasets
from endostudio.datasets.sdk import endpoints as label_studio_sdk
from endostudio.ingest import urls as ingest
from endostudio.platform import urls as platform

APPS = (platform, ingest, annotation, datasets)

urlpatterns = [
    *platform.outside_institutions,
    path("i/<slug:institution>/", include([route for app in APPS for route in app.pages])),
    path("api/v1/", include([route for app in APPS for route in app.api])),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("api/", include(label_studio_sdk.routes)),
]
