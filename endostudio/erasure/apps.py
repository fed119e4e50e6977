from django.apps import AppConfig


class ErasureConfig(AppConfig):
    name = "endostudio.erasure"
