from django.apps import AppConfig


class OperationsConfig(AppConfig):
    name = "endostudio.operations"

    def ready(self) -> None:
        from endostudio.operations.backup import leftovers, upgrade_copies  # noqa: F401
