from django.apps import AppConfig


class TrainingConfig(AppConfig):
    name = "endostudio.training"
