from django.apps import AppConfig


class InferenceConfig(AppConfig):
    name = "endostudio.inference"

    def ready(self) -> None:
        from endostudio.inference import jobs  # noqa: F401  (they register themselves)
        from endostudio.platform.navigation import Link, main_menu, project_tabs
        from endostudio.platform.permissions import Permission

        project_tabs.append(Link(75, "Models", "models"))
        main_menu.append(Link(45, "Models", "institution-models", Permission.TRAIN))
