"""The tenant door: no query on an institution's rows runs outside that institution's scope."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from django.db import models

if TYPE_CHECKING:
    from endostudio.platform.models import Institution

Row = TypeVar("Row", bound="TenantModel")

_current: ContextVar["Institution"] = ContextVar("institution")


class ScopeError(RuntimeError):
    """A fault in our code: it reached for rows that are not the current institution's."""


@contextmanager
def scope(institution: "Institution") -> Iterator[None]:
    if getattr(institution, "pk", None) is None:
        raise ScopeError("A scope needs a saved institution.")
    token = _current.set(institution)
    try:
        yield
    finally:
        _current.reset(token)


def current_institution() -> "Institution":
    try:
        return _current.get()
    except LookupError:
        raise ScopeError("No institution is in scope.") from None


class CurrentInstitution(models.Expression):
    """Read when the query runs, so a queryset declared on a form or serializer is scoped too."""

    output_field = models.BigIntegerField()

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[int]]:
        return "%s", (current_institution().pk,)


class TenantQuerySet(models.QuerySet[Row]):
    def bulk_create(self, objs: Iterable[Row], *args: Any, **kwargs: Any) -> list[Row]:
        rows = list(objs)
        _claim(self.model, rows)
        return super().bulk_create(rows, *args, **kwargs)

    def bulk_update(self, objs: Iterable[Row], *args: Any, **kwargs: Any) -> int:
        rows = list(objs)
        _claim(self.model, rows)
        return super().bulk_update(rows, *args, **kwargs)

    def update(self, **values: Any) -> int:
        if values.keys() & {"institution", "institution_id"}:
            raise ScopeError("A row never changes institution.")
        for field in _tenant_keys(self.model):
            value = values.get(field.name, values.get(field.attname))
            if not hasattr(value, "resolve_expression"):
                _require_ours(field, {getattr(value, "pk", value)})
        return super().update(**values)


class TenantManager(models.Manager[Row]):
    def get_queryset(self) -> TenantQuerySet[Row]:
        rows: TenantQuerySet[Row] = TenantQuerySet(self.model, using=self._db)
        return rows.filter(institution=CurrentInstitution())


class TenantModel(models.Model):
    institution = models.ForeignKey("platform.Institution", models.PROTECT, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects: ClassVar[TenantManager[Self]] = TenantManager()

    class Meta:
        abstract = True
        # Following a foreign key, saving and cascading go through the scope as well.
        base_manager_name = "objects"

    def save(self, *args: Any, **kwargs: Any) -> None:
        _claim(type(self), [self])
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        _claim(type(self), [self])
        return super().delete(*args, **kwargs)


def _claim(model: type[Row], rows: list[Row]) -> None:
    """Stamps new rows with the current institution, and refuses any link out of it."""
    ours = current_institution().pk
    for row in rows:
        row.institution_id = row.institution_id or ours
        if row.institution_id != ours:
            raise ScopeError(f"This {model.__name__} belongs to another institution.")
    for field in _tenant_keys(model):
        unproven = set()
        for row in rows:
            target = field.get_cached_value(row, None)
            if target is None:
                unproven.add(getattr(row, field.attname))
            elif target.institution_id != ours:  # type: ignore[attr-defined]
                raise ScopeError(f"{field} points outside the institution.")
        _require_ours(field, unproven)


def _tenant_keys(model: type[models.Model]) -> list[models.ForeignKey]:
    return [
        field
        for field in model._meta.fields
        if isinstance(field, models.ForeignKey) and issubclass(field.related_model, TenantModel)
    ]


def _require_ours(field: models.ForeignKey, ids: set[Any]) -> None:
    ids = ids - {None}
    if ids and field.related_model._base_manager.filter(pk__in=ids).count() != len(ids):
        raise ScopeError(f"{field} points outside the institution.")
