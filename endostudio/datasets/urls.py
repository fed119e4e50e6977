from django.urls import path

from endostudio.datasets.api import endpoints
from endostudio.datasets.views import exports
from endostudio.platform.api.base import routes

pages = [
    path("projects/<int:pk>/export/", exports.export, name="export"),
    path("exports/<int:pk>/download/", exports.download_export, name="download-export"),
]

api = routes(exports=endpoints.Exports)
