from django.apps import AppConfig


class MotilityConfig(AppConfig):
    name = "endostudio.analysis.motility"
