"""Apps declare their kinds of job, and their periodic work, here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from endostudio.platform.permissions import Permission

Handler = TypeVar("Handler", bound=Callable[..., None])


@dataclass(frozen=True)
class JobKind:
    handler: Callable[..., None]
    queue: str
    permission: Permission
    cancellable: bool = True


@dataclass(frozen=True)
class Chore:
    work: Callable[[], None]
    every_seconds: float


kinds: dict[str, JobKind] = {}
chores: list[Chore] = []
local_chores: list[Chore] = []


def job_kind(
    name: str, *, queue: str, permission: Permission, cancellable: bool = True
) -> Callable[[Handler], Handler]:
    """The handler gets a `JobRun` and the job's arguments. It must be safe to run twice.

    `permission` is what it takes to see, cancel or retry such a job.
    """

    def register(handler: Handler) -> Handler:
        kinds[name] = JobKind(handler, queue, permission, cancellable)
        return handler

    return register


def chore(*, every_seconds: float) -> Callable[[Handler], Handler]:
    """Quick periodic work, which the sweeper runs once in each institution's scope."""

    def register(work: Handler) -> Handler:
        chores.append(Chore(work, every_seconds))
        return work

    return register


def local_chore(work: Handler) -> Handler:
    """Tidies a worker's own disk. Each worker runs it in each institution's scope."""
    local_chores.append(Chore(work, every_seconds=20))
    return work


def queues() -> list[str]:
    return sorted({kind.queue for kind in kinds.values()})
