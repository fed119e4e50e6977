"""One Celery worker for one queue, as `endostudio serve` and `endostudio worker` start it."""

import os
import sys
import threading
import warnings

import django


def exit_with_parent() -> None:
    """The parent holds our standard input open for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(queue: str) -> None:
    threading.Thread(target=exit_with_parent, daemon=True).start()
    # Background work yields to the pages that people are waiting for.
    os.nice(10)
    django.setup()
    # Celery warns about root because of pickled messages. Ours are JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    from endostudio.operations import heartbeats, logs
    from endostudio.platform.jobs.queue import celery

    logs.catch_the_rest()
    heartbeats.keep_beating(queue)

    # Jobs start child processes of their own, which a prefork pool's children may not.
    options = ["--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"]
    celery.start(["--quiet", "worker", f"--queues={queue}", f"--hostname={queue}", *options])


if __name__ == "__main__":
    main(sys.argv[1])
