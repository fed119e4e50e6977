"""Run as a program with a site's environment: fills its database, and prints what is there."""

import json

import django


def furnish():
    from django.conf import settings

    from endostudio.config import database
    from endostudio.platform import media
    from endostudio.platform.services.institutions import create_token
    from endostudio.platform.tenancy import scope
    from tests.datasets.support import freeze
    from tests.support.hospital import SIZE, Hospital
    from tests.training.support import with_lesions

    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    database.migrate()
    media.check()
    hospital = Hospital("North")
    with scope(hospital.institution):
        with_lesions(hospital)
        small = freeze(hospital)
        # Enough for an export to be caught at work.
        with_lesions(hospital, ["train"], first=5, frames=60)
        return {
            "token": create_token(hospital.admin, "faults"),
            "project": hospital.project.pk,
            "to_train_on": small.pk,
            "to_export": freeze(hospital).pk,
            "to_draw_on": [frame.pk for frame in hospital.frames(20, "P-6")],
            "size": SIZE,
            "label": hospital.labels[0].pk,
        }


if __name__ == "__main__":
    django.setup()
    print(json.dumps(furnish()))
