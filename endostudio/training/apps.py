from django.apps import AppConfig


class TrainingConfig(AppConfig):
    name = "endostudio.training"

    def ready(self) -> None:
        from endostudio.datasets.services.withdrawal import version_withdrawn
        from endostudio.inference import panels
        from endostudio.platform.navigation import Link, project_tabs
        from endostudio.platform.permissions import Permission
        from endostudio.training import jobs  # noqa: F401  (they register themselves)
        from endostudio.training.panels import testing, unfinished_runs
        from endostudio.training.services.withdrawal import follow_withdrawal

        version_withdrawn.connect(follow_withdrawal)

        project_tabs.append(Link(70, "Training", "training", Permission.TRAIN))
        runs = panels.Panel(20, "training/_unfinished.html", unfinished_runs, Permission.TRAIN)
        panels.project_panels.append(runs)
        panels.institution_panels.append(runs)
        panels.model_panels.append(
            panels.Panel(20, "training/_testing.html", testing, Permission.TRAIN)
        )
