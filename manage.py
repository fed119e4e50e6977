#!/usr/bin/env python
"""Django's management commands, on the data folder named by ENDOSTUDIO_DATA_DIR."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "endostudio.config.settings")
    execute_from_command_line()
