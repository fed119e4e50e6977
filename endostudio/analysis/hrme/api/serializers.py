from typing import Any

from rest_framework import serializers

from endostudio.analysis.hrme.models import CALIBRATION_FIELDS, Biopsy, Calibration, Result
from endostudio.analysis.hrme.selectors import chosen_results, hrme_projects
from endostudio.analysis.hrme.study import cases_of
from endostudio.platform.api.fields import IdField, NumberField
from endostudio.platform.models import Patient
from endostudio.vision import hrme
from endostudio.vision.hrme.measuring import DIAMETERS_UM


class HrmeResultSerializer(serializers.ModelSerializer):
    id = serializers.IntegerField(source="pk", help_text="The frame's id.")
    is_measured = serializers.SerializerMethodField()

    class Meta:
        model = Result
        fields = [
            *("id", "biopsy", "is_measured", "problem", "diameter_um", "visible_model"),
            *("calibration", "verdict", "reason", "density", "low", "high"),
            *("nd_verdict", "nd_density"),
        ]

    def get_is_measured(self, result: Result) -> bool:
        return bool(result.sha256)


class HrmeIntervalSerializer(serializers.Serializer):
    density, low, high = (serializers.FloatField() for _ in range(3))


class HrmeJudgementSerializer(serializers.Serializer):
    is_abnormal = serializers.ListField(child=serializers.BooleanField())
    abnormal, total = (serializers.IntegerField() for _ in range(2))
    interval = HrmeIntervalSerializer(allow_null=True)
    verdict, reason, method = (serializers.CharField() for _ in range(3))


class HrmeNucleiSerializer(serializers.Serializer):
    measurement = serializers.JSONField(allow_null=True)
    judgement = HrmeJudgementSerializer(allow_null=True)


class HrmeMethodSerializer(serializers.Serializer):
    interval = serializers.ChoiceField(list(map(str, hrme.Method)), default="paper")


class HrmeBiopsySerializer(serializers.ModelSerializer):
    images = serializers.ListField(child=serializers.IntegerField(), read_only=True)
    verdict, nd_verdict = (serializers.CharField(read_only=True, allow_null=True) for _ in range(2))

    class Meta:
        model = Biopsy
        fields = ["id", "project", "patient", "histology", "images", "verdict", "nd_verdict"]

    def to_representation(self, biopsy: Biopsy) -> dict[str, Any]:
        (case,) = cases_of(biopsy.project, [biopsy])
        images = [result.pk for result in case.results]
        said = {"images": images, "verdict": case.verdict, "nd_verdict": case.nd_verdict}
        return super().to_representation(biopsy) | said


class HrmeBiopsyChangeSerializer(serializers.Serializer):
    histology = serializers.ChoiceField(Biopsy.Histology.choices, allow_blank=True, required=False)
    images = serializers.ListField(
        child=IdField(queryset=chosen_results()), required=False, max_length=500
    )


class NewHrmeBiopsySerializer(HrmeBiopsyChangeSerializer):
    project = IdField(queryset=hrme_projects())
    patient = IdField(queryset=Patient.objects.all())


class HrmeCalibrationSerializer(serializers.ModelSerializer):
    project = IdField(queryset=hrme_projects())
    fitted_on = serializers.ListField(child=serializers.IntegerField(), read_only=True)

    class Meta:
        model = Calibration
        fields = [
            *("id", "project", "number", *CALIBRATION_FIELDS),
            *("fitted_on", "why_flagged", "created_at"),
        ]


class HrmeFitSerializer(serializers.Serializer):
    boundary = NumberField(required=False, allow_null=True, help_text="Fitted too, if left out.")


class HrmeProjectSerializer(serializers.Serializer):
    diameter_um = NumberField(min_value=DIAMETERS_UM[0], max_value=DIAMETERS_UM[1])
    redo = serializers.BooleanField(write_only=True, default=False)
    calibration = HrmeCalibrationSerializer(read_only=True, allow_null=True)
    waiting = serializers.IntegerField(read_only=True, help_text="Images not yet up to date.")


class HrmeShareSerializer(serializers.Serializer):
    right, of = (serializers.IntegerField() for _ in range(2))
    value = serializers.FloatField(allow_null=True)


class HrmeFigureSerializer(serializers.Serializer):
    name = serializers.CharField()
    nd, nd_ci = HrmeShareSerializer(), HrmeShareSerializer()
    p = serializers.FloatField(allow_null=True)


class HrmeCountsField(serializers.DictField):
    """By verdict, and then by histology."""

    def to_representation(self, counts: Any) -> dict[str, dict[str, int]]:
        truths = hrme.Verdict.NEOPLASTIC, hrme.Verdict.BENIGN
        return {said: {truth: counts[said, truth] for truth in truths} for said in hrme.Verdict}


class HrmeStudySerializer(serializers.Serializer):
    nd, nd_ci = HrmeCountsField(), HrmeCountsField()
    figures = HrmeFigureSerializer(many=True)


class HrmeGroupSerializer(serializers.Serializer):
    name = serializers.ChoiceField(["others", "test", "fitted"])
    patients = serializers.IntegerField()
    study = HrmeStudySerializer()


class HrmeReportSerializer(serializers.Serializer):
    groups = HrmeGroupSerializer(many=True)
    left_out = serializers.DictField(child=serializers.IntegerField())
