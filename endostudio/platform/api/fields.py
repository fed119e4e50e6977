"""Fields that refuse what DRF's own would turn into a server error."""

import math
from typing import Any

from rest_framework import serializers

LARGEST_ID = 2**62


class NumberField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        if not math.isfinite(number):
            self.fail("invalid")
        return number


class IdField(serializers.PrimaryKeyRelatedField):
    """Resolves through the scope, so another institution's id simply does not exist."""

    def __init__(self, **options: Any) -> None:
        super().__init__(pk_field=serializers.IntegerField(max_value=LARGEST_ID), **options)
