"""The web server, the workers and the sweeper of a one-machine installation."""

import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import waitress
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from filelock import FileLock, Timeout

from endostudio.platform.jobs import registry, sweeper
from endostudio.vision.errors import BadInput


@contextmanager
def running(port: int) -> Iterator[str]:
    """Serves in the background while the block runs, and gives the site's address."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with only_server():
        call_command("migrate", verbosity=0, interactive=False)
        address = start_web(port)
        stop = threading.Event()
        threading.Thread(target=sweeper.keep_sweeping, args=[stop], daemon=True).start()
        keepers = [
            threading.Thread(target=keep_worker_alive, args=[queue, stop])
            for queue in registry.queues()
        ]
        for keeper in keepers:
            keeper.start()
        try:
            with suppress(KeyboardInterrupt):
                yield address
        finally:
            stop.set()
            for keeper in keepers:
                keeper.join()


@contextmanager
def only_server() -> Iterator[None]:
    try:
        lock = FileLock(settings.DATA_DIR / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise BadInput(f"Endostudio is already running on {settings.DATA_DIR}.") from None
    with lock:
        yield


def start_web(port: int) -> str:
    try:
        server = waitress.create_server(
            get_wsgi_application(),
            host="127.0.0.1",
            port=port,
            threads=8,
            # Stock tus clients send a whole file in one request unless told otherwise.
            max_request_body_size=max(settings.MAX_UPLOAD_BYTES + 1, 2**30),
        )
    except OSError as error:
        raise BadInput(f"Cannot use port {port} ({error.strerror}). Try --port.") from None
    threading.Thread(target=server.run, daemon=True).start()
    return f"http://127.0.0.1:{server.effective_port}"


def keep_worker_alive(queue: str, stop: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "endostudio.config.worker", queue]
    while not stop.is_set():
        # Its own group keeps Ctrl-C for us; leaving the block closes its input, which ends it.
        with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as worker:
            while not stop.wait(1) and worker.poll() is None:
                pass
