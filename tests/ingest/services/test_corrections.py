from endostudio.ingest.models import Frame, QualityCorrection
from endostudio.ingest.services.corrections import correct_frame
from tests.support.audit import recorded


def test_taking_back_returns_to_a_colleagues_word_and_then_to_the_filters(hospital):
    (frame,) = hospital.frames(1)
    colleague = hospital.member("colleague")
    correct_frame(frame, "blurred", hospital.annotator)
    correct_frame(frame, "specular", colleague)
    correct_frame(frame, "underexposed", colleague)

    def take_back(member, correction):
        url = f"/api/v1/quality-corrections/{correction.pk}/"
        return hospital.api(member).delete(url).status_code, Frame.objects.get().quality

    last = QualityCorrection.objects.get(member=colleague)
    assert take_back(hospital.annotator, last) == (403, "underexposed")
    assert take_back(colleague, last) == (204, "blurred")
    assert take_back(hospital.reviewer, last) == (404, "blurred")
    first = QualityCorrection.objects.get(member=hospital.annotator, quality="blurred")
    assert take_back(hospital.reviewer, first) == (204, "informative")
    assert not QualityCorrection.objects.exists()
    assert recorded("quality") == ["quality.corrected"] * 3 + ["quality.taken-back"] * 2
