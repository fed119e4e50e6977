from django.apps import AppConfig


class IngestConfig(AppConfig):
    name = "endostudio.ingest"

    def ready(self) -> None:
        from endostudio.ingest import chores, jobs  # noqa: F401  (they register themselves)
        from endostudio.platform.navigation import Link, main_menu, project_tabs
        from endostudio.platform.permissions import Permission

        main_menu.append(Link(20, "Privacy check", "privacy-checks", Permission.UPLOAD))
        project_tabs.append(Link(20, "Upload", "upload", Permission.UPLOAD))
