from django.urls import path

from endostudio.analysis.motility import views
from endostudio.analysis.motility.api.endpoints import Motility
from endostudio.platform.api.base import routes

pages = [path("projects/<int:pk>/motility/", views.overview, name="motility")]

api = routes(motility=Motility)
