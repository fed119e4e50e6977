"""Every setting that an operator may change is an ENDOSTUDIO_* variable: see docs/running.md."""

from pathlib import Path

import environ

from endostudio.config import data_folder

env = environ.Env()
env.prefix = "ENDOSTUDIO_"

DATA_DIR = data_folder.prepare(Path(env.str("DATA_DIR", str(data_folder.DEFAULT))))
QUARANTINE_DIR = DATA_DIR / "quarantine"
SCRATCH_DIR = DATA_DIR / "scratch"
DROP_DIR = Path(env.str("DROP_DIR", str(DATA_DIR / "drop"))).resolve()
DROP_QUIET_SECONDS = env.float("DROP_QUIET_SECONDS", 30)
MAX_UPLOAD_BYTES = int(env.float("MAX_UPLOAD_GB", 20) * 10**9)
MAX_VIDEO_SECONDS = env.float("MAX_VIDEO_HOURS", 4) * 3600
MAX_PIXELS = env.int("MAX_PIXELS", 8192 * 4320)
ORIGINAL_RETENTION_DAYS = env.int("ORIGINAL_RETENTION_DAYS", 14)
MODELS_DIR = Path(env.str("MODELS_DIR", str(DATA_DIR / "models")))
SAM_DIR = Path(env.str("SAM_DIR", str(MODELS_DIR / "sam")))
ASSIST_CACHE_BYTES = env.int("ASSIST_CACHE_MB", 2000) * 10**6
JOB_LEASE_SECONDS = env.float("JOB_LEASE_SECONDS", 30)

SECRET_KEY = data_folder.secret_key(DATA_DIR)
DEBUG = env.bool("DEBUG", False)
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]

INSTALLED_APPS = [
    "endostudio.platform",
    "endostudio.inference",
    "endostudio.ingest",
    "endostudio.annotation",
    "endostudio.datasets",
    "endostudio.training",
    "endostudio.analysis.hrme",
    "endostudio.analysis.tissue",
    "endostudio.analysis.motility",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "endostudio.platform.middleware.security_headers",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
ROOT_URLCONF = "endostudio.config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "endostudio.platform.templatetags.pages",
            ],
        },
    }
]
FORM_RENDERER = "endostudio.platform.forms.Renderer"
LANGUAGE_CODE = "en-gb"
TIME_ZONE = env.str("TIME_ZONE", "UTC")

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "endostudio.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# An answer with several brush masks is a few megabytes of JSON.
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 10**6

MEDIA_ROOT = DATA_DIR / "files"
STORAGES = {
    "default": {"BACKEND": "endostudio.platform.storage.WholeFileStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
STATIC_URL = "/static/"
STATICFILES_DIRS = [Path(__file__).parents[1] / "vision" / "evaluation" / "static"]
# Served from the installed package, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
WHITENOISE_IMMUTABLE_FILE_TEST = r"^/static/(label-studio-[\d.]+|fonts)/"
WHITENOISE_MAX_AGE = 0

AUTH_USER_MODEL = "platform.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
# Computers in a clinic are shared: a sign-in ends with the browser.
ACCOUNT_SESSION_REMEMBER = False
SESSION_EXPIRE_AT_BROWSER_CLOSE = True

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "endostudio.platform.api.authentication.MemberTokenAuthentication",
        "endostudio.platform.api.authentication.MemberSessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["endostudio.platform.api.permission.HasRole"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 100,
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "endostudio.platform.api.base.handle_error",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Endostudio",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay inline, where two fields of one name cannot clash.
    "POSTPROCESSING_HOOKS": [],
}

CELERY_BROKER_URL = "filesystem://"
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "data_folder_in": str(DATA_DIR / "queue"),
    "data_folder_out": str(DATA_DIR / "queue"),
    "control_folder": str(DATA_DIR / "queue-control"),
    "polling_interval": 0.1,
}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Refusals are routine, and their paths can hold invitation keys.
        "django": {"handlers": [], "level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "kombu": {"level": "ERROR"},
    },
}
