"""Recorders' masks."""

from django.db import models

from endostudio.platform.tenancy import TenantModel


class DeviceProfile(TenantModel):
    """Masks that a recorder always needs, as fractions of its screen."""

    name = models.CharField(max_length=80)
    masks = models.JSONField(default=list)
    is_default = models.BooleanField(default=False)

    class Meta(TenantModel.Meta):
        ordering = ["name"]
        constraints = [models.UniqueConstraint("institution", "name", name="one_profile_per_name")]

    def __str__(self) -> str:
        return self.name


class FormerProfile(TenantModel):
    """A profile as it was before it was replaced or deleted."""

    profile_id = models.BigIntegerField()
    name = models.CharField(max_length=80)
    masks = models.JSONField()
    is_default = models.BooleanField()

    class Meta(TenantModel.Meta):
        ordering = ["-id"]
