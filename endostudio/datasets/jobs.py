"""The datasets app's kinds of job."""

from endostudio.datasets.services import exports
from endostudio.platform.jobs.registry import job_kind
from endostudio.platform.permissions import Permission

job_kind("export", queue="bulk", permission=Permission.EXPORT)(exports.run_export)
