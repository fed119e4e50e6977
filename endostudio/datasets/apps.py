from django.apps import AppConfig


class DatasetsConfig(AppConfig):
    name = "endostudio.datasets"

    def ready(self) -> None:
        from endostudio.datasets import jobs  # noqa: F401  (they register themselves)
        from endostudio.datasets.services import withdrawal
        from endostudio.ingest.services.privacy import pictures_withdrawn
        from endostudio.platform.navigation import Link, project_tabs
        from endostudio.platform.permissions import Permission

        pictures_withdrawn.connect(withdrawal.forget_recording)

        project_tabs.append(Link(50, "Export", "export", Permission.EXPORT))
