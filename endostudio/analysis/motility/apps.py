from django.apps import AppConfig


class MotilityConfig(AppConfig):
    name = "endostudio.analysis.motility"

    def ready(self) -> None:
        from endostudio.analysis.motility import views
        from endostudio.ingest.panels import Panel, recording_panels
        from endostudio.platform.models import Project
        from endostudio.platform.navigation import Link, project_tabs

        project_tabs.append(Link(20, "Motility", "motility", only_for=Project.Kind.MOTILITY))
        recording_panels.append(Panel(20, "motility/_panel.html", views.panel))
