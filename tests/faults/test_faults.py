"""Each fault strikes while an upload, an ingest, saves, an export and a training are under way."""

import time

import pytest

from endostudio.platform.outages import DISK_FULL
from tests.faults.busy_site import LEASE_SECONDS
from tests.faults.people import NO_ANSWER, TRY_AGAIN

pytestmark = pytest.mark.services

# Long enough for every lease to run out.
AWAY_SECONDS = LEASE_SECONDS + 1
VICTIMS = {
    "workers": lambda busy: busy.site.workers,
    "web": lambda busy: [busy.site.web],
    "redis": lambda busy: [busy.services.redis],
    "minio": lambda busy: [busy.services.minio],
    "postgres": lambda busy: [busy.services.postgres],
}
REFUSALS = {"web": {NO_ANSWER}, "postgres": {TRY_AGAIN}}


def survives_a_full_disk(busy, afterwards=lambda: None):
    with busy.at_work():
        with busy.disk.full() as fill:
            busy.upload_goes_on()
            for _ in range(AWAY_SECONDS * 20):
                fill()
                time.sleep(0.05)
        afterwards()
    failed = busy.settle()
    # A job that fails frees its scratch, and in that moment the upload may get through.
    assert failed or TRY_AGAIN in {*busy.uploads[1].statuses, *busy.annotator.statuses}
    for job, error in failed:
        assert error == DISK_FULL
        busy.api.post(f"jobs/{job}/retry/")
    assert not busy.settle()
    busy.assert_nothing_is_lost()
    busy.assert_verify_is_clean()


class TestNetwork:
    @pytest.mark.parametrize("name", VICTIMS)
    def test_killing(self, network, name):
        victims = VICTIMS[name](network)
        with network.at_work():
            for victim in victims:
                victim.kill()
            network.upload_goes_on()
            time.sleep(AWAY_SECONDS)
            for victim in victims:
                victim.launch()
            for victim in victims:
                victim.wait_until_ready()
        assert set(network.annotator.statuses) - {200, 204} == REFUSALS.get(name, set())
        assert not network.settle()
        network.assert_nothing_is_lost()
        network.assert_verify_is_clean()

    def test_filling_the_disk(self, network):
        if network.disk.refusal:
            pytest.skip(network.disk.refusal)
        # PostgreSQL stops if it cannot write its log, and a service manager starts it again.
        survives_a_full_disk(network, afterwards=network.services.postgres.start)


class TestOneMachine:
    def test_filling_the_disk(self, one_machine):
        survives_a_full_disk(one_machine)
