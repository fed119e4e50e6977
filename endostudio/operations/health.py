"""Whether this process can reach the services that it needs. Nothing is written."""

from collections.abc import Callable

from endostudio.platform import media
from endostudio.platform.jobs import queue
from endostudio.platform.models import Institution


def reach_store(bucket: str = "") -> None:
    """`Store.check` alone would make a missing bucket."""
    store = media.store_in(bucket)
    next(store.listing("nothing"), None)
    store.check()


def services() -> dict[str, bool]:
    return {
        "database": _passes(Institution.objects.exists),
        "queue": _passes(queue.check),
        "storage": _passes(reach_store),
    }


def _passes(check: Callable[[], object]) -> bool:
    try:
        check()
    except Exception:  # Whatever the cause, it cannot be used. The doctor tells why.
        return False
    return True
