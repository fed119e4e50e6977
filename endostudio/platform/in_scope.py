"""Apart from `tenancy`, as the database backend reads it, and loads before any model can."""

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from endostudio.platform.models import Institution

institution_in_scope: ContextVar["Institution"] = ContextVar("institution")
