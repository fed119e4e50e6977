import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.faults.busy_site import LEASE_SECONDS, BusySite
from tests.faults.disk import Disk
from tests.support.services import ONE_MACHINE, Services
from tests.support.site import Network, Site


@contextmanager
def furnished(site, disk):
    """The logs stay off the small disk."""
    disk.holds(site.data_dir)
    disk.holds(site.other_node)
    program = [sys.executable, "-m", "tests.faults.furnishing"]
    rows = subprocess.check_output(program, env=site.environment, cwd=Path(__file__).parents[2])
    with site:
        busy = BusySite(site, SimpleNamespace(**json.loads(rows)))
        busy.disk = disk
        yield busy


@pytest.fixture(scope="class")
def network(tmp_path_factory):
    services = Services()
    with Disk() as disk:
        for server in (services.postgres, services.minio):
            server.folder = disk.folder / server.folder.name
        with services:
            services.postgres.make_durable()
            settings = services.fresh() | {"JOB_LEASE_SECONDS": LEASE_SECONDS}
            with furnished(Network(tmp_path_factory.mktemp("site"), **settings), disk) as busy:
                busy.services = services
                yield busy


@pytest.fixture(scope="class")
def one_machine(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"), **ONE_MACHINE, JOB_LEASE_SECONDS=LEASE_SECONDS)
    with Disk() as disk:
        if disk.refusal:
            pytest.skip(disk.refusal)
        with furnished(site, disk) as busy:
            yield busy
