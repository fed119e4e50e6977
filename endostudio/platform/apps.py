from django.apps import AppConfig


class PlatformConfig(AppConfig):
    name = "endostudio.platform"

    def ready(self) -> None:
        from endostudio.platform.navigation import Link, main_menu, project_tabs
        from endostudio.platform.permissions import Permission

        main_menu.append(Link(30, "Clinical data", "clinical-data", Permission.UPLOAD))
        main_menu.append(Link(80, "Members", "members", Permission.MANAGE))
        project_tabs.append(Link(80, "Labels", "labels", Permission.MANAGE))
        project_tabs.append(Link(90, "Settings", "project-settings", Permission.MANAGE))
