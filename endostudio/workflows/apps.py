from django.apps import AppConfig


class WorkflowsConfig(AppConfig):
    name = "endostudio.workflows"

    def ready(self) -> None:
        from endostudio.ingest.selectors import APPLY_EDITS
        from endostudio.platform.jobs.registry import job_kind
        from endostudio.platform.permissions import Permission
        from endostudio.workflows import import_undo, redaction

        job_kind(APPLY_EDITS, queue="bulk", permission=Permission.UPLOAD)(redaction.run_apply_edits)
        job_kind(
            import_undo.UNDO_IMPORT, queue="bulk", permission=Permission.MANAGE, cancellable=False
        )(import_undo.run_undo)
