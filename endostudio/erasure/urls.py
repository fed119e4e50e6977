from django.urls import path

from endostudio.erasure.api import endpoints
from endostudio.erasure.views import leaving, patients
from endostudio.platform.api.base import routes

pages = [
    path("erasure/", patients.erasures, name="erasures"),
    path("erasure/patients/<int:pk>/", patients.erase_patient, name="erase-patient"),
    path("erasure/<int:pk>/allow/", patients.allow_pseudonym, name="allow-pseudonym"),
    path("erasure/institution/", leaving.departure, name="departure"),
    path("erasure/institution/stay/", leaving.call_off, name="call-off-departure"),
    path("erasure/archives/", leaving.make_archive, name="make-archive"),
    path("erasure/archives/<int:pk>/", leaving.download_archive, name="download-archive"),
]

api = routes(
    patients=endpoints.PatientErasure, erasures=endpoints.Erasures, archives=endpoints.Archives
)
