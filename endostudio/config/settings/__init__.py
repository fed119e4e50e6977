"""Every setting that an operator may change is an ENDOSTUDIO_* variable: see docs/running.md."""

from endostudio.config.settings.base import *  # noqa: F403
from endostudio.config.settings.logs import *  # noqa: F403
from endostudio.config.settings.network import *  # noqa: F403
from endostudio.config.settings.services import *  # noqa: F403
from endostudio.config.settings.sign_in import *  # noqa: F403
from endostudio.config.settings.web import *  # noqa: F403
