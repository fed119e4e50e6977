import shutil

import pytest

from tests.support.place import Place

SCRIPT = """
from django.core.management import call_command
from django.db import connection

call_command("migrate", "ingest", "0008", verbosity=0)
with connection.cursor() as cursor:
    cursor.execute("SELECT min(id) FROM platform_member")
    earlier = str([["specular", cursor.fetchone()[0]]]).replace("'", '"')
    cursor.execute("UPDATE ingest_qualitycorrection SET earlier = %s", [earlier])
call_command("migrate", verbosity=0)
"""


@pytest.mark.thorough
def test_an_overruled_correction_becomes_an_earlier_row(released, tmp_path):
    site = Place(tmp_path)
    shutil.copytree(released / "data", site.data_dir)
    site.python(SCRIPT)

    rows = site.query(
        'SELECT quality, "index" = last_index FROM ingest_qualitycorrection ORDER BY id'
    )
    half = len(rows) // 2
    assert half and rows == [("specular", True)] * half + [("blurred", True)] * half
