"""Reads that several callers share."""

from django.db.models import F, Q, QuerySet

from endostudio.analysis.hrme.models import Calibration, Probe, Result
from endostudio.inference.selectors import deployed
from endostudio.ingest.models import Frame
from endostudio.platform.jobs.control import jobs_on
from endostudio.platform.models import Job, Project
from endostudio.vision.serving.card import Task


def hrme_projects() -> QuerySet[Project]:
    return Project.objects.filter(kind=Project.Kind.HRME)


def probe_of(project: Project) -> Probe:
    """Unsaved, with the usual diameter, until something needs the row."""
    return Probe.objects.filter(project=project).first() or Probe(project=project)


def calibration_of(project: Project) -> Calibration | None:
    return project.calibrations.first()


def chosen_results() -> QuerySet[Result]:
    """Also those that a new mask has sent back to the privacy check."""
    return Result.objects.filter(frame__status__in=Frame.CHOSEN).defer("measurement_json")


def released_results() -> QuerySet[Result]:
    return chosen_results().filter(frame__recording__is_confirmed=True)


def outdated(project: Project) -> QuerySet[Result]:
    """Those not yet measured on their present picture, model and calibration."""
    current = Q(sha256=F("frame__sha256"), visible_model=deployed(project, Task.VISIBLE_NUCLEI))
    current &= Q(calibration=calibration_of(project)) | ~Q(problem="")
    return released_results().filter(frame__project=project).exclude(current)


def open_job(project: Project, kind: str) -> Job | None:
    """The latest of this kind, unless it is done."""
    job = jobs_on(probe_of(project)).filter(kind=kind).last()
    return job if job and job.state != Job.State.DONE else None
