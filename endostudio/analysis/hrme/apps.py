from django.apps import AppConfig


class HrmeConfig(AppConfig):
    name = "endostudio.analysis.hrme"
