import logging
import time
from uuid import uuid4

from django.http import HttpRequest, HttpResponse

from endostudio.operations import logs, metrics
from endostudio.platform.middleware import Handler

logger = logging.getLogger("endostudio.requests")

# Static files, strangers' guesses and probes would drown the rest.
UNLOGGED = {"none", "live", "ready", "metrics"}


def observe(get_response: Handler) -> Handler:
    """Counts, times and logs each request, by its route's name."""

    def middleware(request: HttpRequest) -> HttpResponse:
        request.id = request_id = uuid4().hex  # type: ignore[attr-defined]
        began = time.monotonic()
        response = get_response(request)
        seconds, status = time.monotonic() - began, response.status_code
        response.headers["X-Request-ID"] = request_id
        about = logs.about(request)
        metrics.requests.labels(about["route"], about["method"], status).inc()
        metrics.latency.labels(about["route"]).observe(seconds)
        if about["route"] not in UNLOGGED:
            figures = {"status": status, "ms": round(seconds * 1000)}
            logger.info("Answered", extra={"request": request, "figures": figures})
        return response

    return middleware
