"""What a project's experts have said of frame quality, as frames with one class each."""

from collections import defaultdict
from collections.abc import Iterator

from django.db.models import F, OuterRef, QuerySet, Subquery

from endostudio.annotation.models import FrameState
from endostudio.annotation.selectors import released_states
from endostudio.datasets.agreed import frame_details
from endostudio.datasets.contents import BATCH, Record
from endostudio.ingest.models import QUALITY_NAMES, Frame, QualityCorrection
from endostudio.platform import models
from endostudio.platform.project_templates import COLOURS
from endostudio.vision.balancing import Tally, tally_of
from endostudio.vision.formats import Label, LabelKind
from endostudio.vision.shapes import Kind, Shape
from endostudio.vision.types import Quality

LABELS = [
    Label(index, index, name, COLOURS[index], code, LabelKind.FRAME)
    for index, (code, name) in enumerate(QUALITY_NAMES.items())
]
# Outlined frames far outnumber corrections, and those of one recording look alike.
MOST_OUTLINED_PER_RECORDING = 10


def corrected_frames(project: models.Project) -> QuerySet[Frame]:
    """Chosen or not, but confirmed and not cut. `said` is the expert's class."""
    correction = QualityCorrection.objects.filter(
        upload=OuterRef("upload"), index=OuterRef("index")
    )
    frames = project.frames.filter(recording__is_confirmed=True).exclude(status=Frame.Status.CUT)
    # Microendoscopy is never judged, and must not teach the filter.
    frames = frames.exclude(quality="")
    return frames.annotate(said=Subquery(correction.values("quality"))).exclude(said=None)


def has_any(project: models.Project) -> bool:
    return corrected_frames(project).exists()


class QualityFrames:
    """Records that have no split yet. A class that only a model gave is never among them."""

    def __init__(self, project: models.Project) -> None:
        corrected = dict(corrected_frames(project).values_list("pk", F("said")))
        labelled, outlined = _agreed_classes(project, corrected)
        code_of = dict.fromkeys(outlined, Quality.INFORMATIVE.value) | labelled | corrected
        id_of = {label.code: label.id for label in LABELS}
        self._labels = {pk: id_of[code] for pk, code in code_of.items()}
        self.tally: Tally = tally_of((one.patient, one.site, [one.shapes[0].label]) for one in self)
        self.notes = [
            f"Frames whose quality an expert corrected: {len(corrected):,}. Frames agreed to be of "
            f"a quality class: {len(labelled):,}. Outlined frames, taken as informative: "
            f"{len(outlined):,}. Corrections are the cases that a model got wrong, so figures on "
            "this version do not tell how often it errs in a whole video."
        ]

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Record]:
        ids = sorted(self._labels)
        for start in range(0, len(ids), BATCH):
            frames = Frame.objects.filter(pk__in=ids[start : start + BATCH])
            for pk, details in frame_details(frames.filter(recording__is_confirmed=True)).items():
                record = Record(**details, shapes=[Shape(Kind.FRAME, self._labels[pk])])
                # The time that its outlines took says nothing of its class.
                record.seconds = None
                yield record


def _agreed_classes(
    project: models.Project, corrected: dict[int, str]
) -> tuple[dict[int, str], list[int]]:
    """Frames agreed to be of one quality class, and a spread of those that show an outline."""
    codes = dict(project.labels.filter(code__in=QUALITY_NAMES).values_list("pk", "code"))
    regions = set(project.labels.filter(kind=models.Label.Kind.REGION).values_list("pk", flat=True))
    agreed = released_states(project).filter(status=FrameState.Status.AGREED, stale=False)
    labelled, by_recording = {}, defaultdict(list)
    for pk, recording, labels in agreed.values_list("pk", "frame__recording", "labels"):
        said = {codes[label] for label in labels if label in codes}
        if pk in corrected:
            continue
        if len(said) == 1:
            labelled[pk] = said.pop()
        elif not said and regions.intersection(labels):
            by_recording[recording].append(pk)
    most = MOST_OUTLINED_PER_RECORDING
    spread = {ids[at * len(ids) // most] for ids in by_recording.values() for at in range(most)}
    return labelled, sorted(spread)
