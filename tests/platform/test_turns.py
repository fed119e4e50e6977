"""Writers take turns, on either database. These use real threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest
from django.db import connection, transaction

from endostudio.annotation.models import Version
from endostudio.annotation.services.answers import VersionConflict
from endostudio.platform.jobs.runner import JobRun
from endostudio.platform.models import AuditEvent, Job, Project
from endostudio.platform.services import audit
from endostudio.platform.tenancy import crossing, scope, snapshot


def at_once(*tasks):
    """Each is a hospital, and what to do in its scope."""
    ready = Barrier(len(tasks))

    def run(hospital, work):
        try:
            with scope(hospital.institution):
                connection.ensure_connection()
                ready.wait()
                return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(tasks)) as pool:
        return [future.result() for future in [pool.submit(run, *task) for task in tasks]]


def append(letter):
    project = Project.objects.get()
    time.sleep(0.05)
    project.description += letter
    project.save()


def test_no_write_lands_between_a_check_and_its_write(hospital):
    at_once(*[(hospital, transaction.atomic(lambda: append("x")))] * 6)
    assert Project.objects.get().description == "x" * 6


def test_a_lone_statement_waits_its_turn_too(hospital):
    has_read = Event()

    @transaction.atomic
    def read_then_save():
        project = Project.objects.get()
        has_read.set()
        time.sleep(0.3)
        project.save()

    def rename():
        has_read.wait()
        Project.objects.update(name="Renamed")

    at_once((hospital, read_then_save), (hospital, rename))
    assert Project.objects.get().name == "Renamed"


def test_answers_sent_at_once_from_several_tabs_are_all_kept(hospital):
    (frame,) = hospital.frames(1)

    def answer():
        try:
            return hospital.answer(frame, hospital.square(), base_version=0)
        except VersionConflict:
            return None

    assert sum(map(bool, at_once(*[(hospital, answer)] * 5))) == 1
    assert list(Version.objects.values_list("number", flat=True)) == [1, 2, 3, 4, 5]


def test_thumbnails_fetched_at_once_are_one_viewing(hospital):
    at_once(*[(hospital, lambda: audit.record_viewing(hospital.admin, "recording.viewed", 1))] * 8)
    assert AuditEvent.objects.filter(action="recording.viewed").count() == 1


def test_transactions_that_cross_in_opposite_ways_both_end(hospital, other_hospital):
    @crossing()
    def visit(other):
        append("h")
        with scope(other.institution):
            append("v")

    at_once((hospital, lambda: visit(other_hospital)), (other_hospital, lambda: visit(hospital)))
    assert sorted(Project.objects.get().description) == ["h", "v"]


def test_a_job_that_saves_in_another_institution_counts_as_crossing(hospital, other_hospital):
    run = JobRun(Job.objects.create(kind="share", state=Job.State.RUNNING))

    def save_there():
        with run.saving():
            time.sleep(0.2)
            append("j")

    @crossing()
    def visit():
        append("h")
        with scope(hospital.institution):
            append("v")

    at_once((other_hospital, save_there), (other_hospital, visit))
    with scope(other_hospital.institution):
        assert sorted(Project.objects.get().description) == ["h", "j"]


def test_a_snapshot_sees_one_moment_and_keeps_nobody_waiting(hospital):
    with snapshot():
        assert Project.objects.get().description == ""
        at_once((hospital, transaction.atomic(lambda: append("x"))))
        assert Project.objects.get().description == ""
    assert Project.objects.get().description == "x"


@pytest.mark.services
def test_one_institution_never_waits_for_another(hospital, other_hospital):
    with transaction.atomic():
        append("x")
        at_once((other_hospital, transaction.atomic(lambda: append("y"))))
    with scope(other_hospital.institution):
        assert Project.objects.get().description == "y"
