from django.apps import AppConfig


class TissueConfig(AppConfig):
    name = "endostudio.analysis.tissue"
