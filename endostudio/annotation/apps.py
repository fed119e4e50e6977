from django.apps import AppConfig


class AnnotationConfig(AppConfig):
    name = "endostudio.annotation"

    def ready(self) -> None:
        from endostudio.annotation.services import assist, carrying, states  # noqa: F401
        from endostudio.ingest.services.frames import frames_changed
        from endostudio.ingest.services.privacy import pictures_withdrawn
        from endostudio.platform.navigation import Link, main_menu, project_tabs
        from endostudio.platform.permissions import Permission
        from endostudio.platform.services.labels import labels_merged
        from endostudio.platform.services.projects import agreement_rules_changed

        frames_changed.connect(states.follow_frames)
        labels_merged.connect(states.settle_later)
        agreement_rules_changed.connect(states.settle_later)
        pictures_withdrawn.connect(assist.forget_recording)

        main_menu.append(Link(10, "Projects", "projects"))
        project_tabs.append(Link(10, "Patients", "project"))
        project_tabs.append(Link(30, "Review", "reviews", Permission.REVIEW))
        project_tabs.append(Link(40, "Dashboard", "dashboard"))
