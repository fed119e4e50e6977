"""What a model made of the pixels of a frame. It can be worked out again, so it may be deleted."""

from django.db import models

from endostudio.inference.models import ModelVersion
from endostudio.ingest.models import Frame
from endostudio.platform.models import Job
from endostudio.platform.tenancy import TenantModel


class HeatMap(TenantModel):
    frame = models.ForeignKey(Frame, models.CASCADE, related_name="heat_maps")
    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    side = models.PositiveSmallIntegerField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # By row and column: a probability for each of the model's labels, or null outside the view.
    cells = models.JSONField(null=True)

    class Meta(TenantModel.Meta):
        constraints = [models.UniqueConstraint("frame", "model", "side", name="one_heat_map_each")]


class PatchEmbedding(TenantModel):
    """It holds no label: that is read from the frame's agreed answer at each search."""

    frame = models.ForeignKey(Frame, models.CASCADE, related_name="+")
    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    # "left,top,right,bottom"
    place = models.CharField(max_length=30)
    # A unit float16 vector.
    vector = models.BinaryField()

    class Meta(TenantModel.Meta):
        constraints = [
            models.UniqueConstraint("model", "frame", "place", name="one_embedding_each")
        ]
