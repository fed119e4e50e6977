"""The data folder, and the limits."""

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
