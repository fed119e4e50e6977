"""From de-identified stills to recordings that wait for their privacy check."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from endostudio.annotation.services.answers import MOST_SHAPES
from endostudio.datasets.importing.plan import NEW, SKIP, Choices, Placed, Plan, kinds_for
from endostudio.datasets.importing.preview import Preview
from endostudio.datasets.models import Import, WaitingAnswer
from endostudio.datasets.services import splits
from endostudio.inference.services.registry import sha256_of
from endostudio.ingest.models import Frame, Recording, Upload
from endostudio.ingest.services.rendering import Rendered, frames_of
from endostudio.platform import media
from endostudio.platform.models import Label, Project
from endostudio.platform.services.labels import add_label
from endostudio.platform.services.patients import patient_called
from endostudio.vision import shapes
from endostudio.vision.formats import Answer, ImportedImage, transformed
from endostudio.vision.formats.notes import Notes
from endostudio.vision.pipeline import Analysis
from endostudio.vision.pipeline.many_stills import ANALYSIS
from endostudio.vision.shapes import REGIONS, Kind, Shape

STILL, THUMBNAIL = "0.png", "0.thumb.jpg"


@dataclass(frozen=True)
class Cleaned:
    """One image, with all the slow work done, so that saving it is quick."""

    placed: Placed
    folder: Path
    analysis: Analysis
    source_bytes: int
    sha256: str
    analysis_sha256: str
    answers: list[Answer]


def cleaned(
    placed: Placed, image: ImportedImage, folder: Path, choices: Choices, notes: Notes
) -> Cleaned:
    assert image.file is not None
    analysis = Analysis.load(folder / ANALYSIS)
    answers = []
    for answer in image.answers:
        kept = list(_on_still(answer.shapes, image, analysis, choices, notes))
        if reason := _why_unusable(answer, kept, choices):
            notes.add(reason, image.path)
        else:
            answers.append(replace(answer, shapes=kept))
    digests = sha256_of(folder / STILL), sha256_of(folder / ANALYSIS)
    return Cleaned(placed, folder, analysis, image.file.stat().st_size, *digests, answers)


def _on_still(
    drawn: Sequence[Shape], image: ImportedImage, analysis: Analysis, choices: Choices, notes: Notes
) -> Iterator[Shape]:
    view = analysis.view(0)
    # DICOM with pixels that are not square is decoded at another size than it states.
    crop = view.crop.scaled(image.size[0] / view.screen[0], image.size[1] / view.screen[1])
    for shape in drawn:
        if choices.labels[str(shape.label)] == SKIP:
            notes.add("A shape has a label that you chose to leave out.", image.path)
        elif moved := transformed(shape, image.size, crop, view.size):
            yield replace(moved, origin="imported")
        else:
            notes.add("A shape lies outside the endoscope's view, and is left out.", image.path)


def _why_unusable(answer: Answer, kept: Sequence[Shape], choices: Choices) -> str:
    if answer.shapes and not kept:
        return "An answer has no shape left. It is dropped, so as not to pass for “no finding”."
    if len(kept) > MOST_SHAPES:
        return f"An answer has more than {MOST_SHAPES} shapes, and is dropped."
    targets = ((choices.labels[str(one.label)], one) for one in kept if one.kind not in REGIONS)
    single = Counter((target, target == NEW and shape.label) for target, shape in targets)
    if max(single.values(), default=0) > 1:
        return "An answer marks one landmark or frame class twice, and is dropped."
    return ""


def label_ids(project: Project, preview: Preview, choices: Choices) -> dict[int, int]:
    """Ours for each of the source's labels. Those that are new are added."""
    ids = {}
    for label in preview.labels:
        if (choice := choices.labels[str(label.id)]) == NEW:
            kind = kinds_for(project, label.kind)[0]
            ids[label.id] = add_label(project, label.name.strip(), kind=kind).pk
        elif choice != SKIP:
            ids[label.id] = int(choice)
    return ids


def create_recordings(project: Project, plan: Plan, site: str) -> dict[str, Recording]:
    """A set of stills for each patient, who takes the source's split if that is clear."""
    recordings = {
        key: Recording.objects.create(
            project=project, patient=patient_called(images[0].pseudonym), site=site, is_video=False
        )
        for key, images in plan.by_patient.items()
    }
    clear = {key: used.pop() for key, used in plan.splits.items() if len(used) == 1}
    splits.keep({recordings[key].patient.pseudonym: split for key, split in clear.items()})
    return recordings


@contextmanager
def stored_folders(attempt: str) -> Iterator[Callable[[Upload], str]]:
    """Hands out a folder for each upload's files. All are deleted again if the block fails."""
    with ExitStack() as folders:

        def folder_for(upload: Upload) -> str:
            folders.enter_context(media.purged_on_failure(folder := f"{upload.folder}/{attempt}"))
            return folder

        yield folder_for


def create_frames(
    source: Import,
    recordings: Mapping[str, Recording],
    images: Sequence[Cleaned],
    folder_for: Callable[[Upload], str],
) -> list[Frame]:
    """Files are linked inside the caller's transaction, since their keys hold their rows' ids."""
    uploads = Upload.objects.bulk_create(
        _upload_for(source, image, recordings[image.placed.pseudonym.lower()]) for image in images
    )
    return Frame.objects.bulk_create(
        _frame_for(upload, image, folder_for(upload))
        for upload, image in zip(uploads, images, strict=True)
    )


def _upload_for(source: Import, image: Cleaned, recording: Recording) -> Upload:
    return Upload(
        project=source.project,
        patient=recording.patient,
        site=recording.site,
        sender=source.member,
        length=image.source_bytes,
        state=Upload.State.DONE,
        checksum=image.placed.entry.checksum,
        has_original=False,
        analysis_sha256=image.analysis_sha256,
        recording=recording,
        masks=image.placed.masks,
    )


def _frame_for(upload: Upload, image: Cleaned, folder: str) -> Frame:
    keys = {
        name: media.link(f"{folder}/{name}", image.folder / name)
        for name in (STILL, THUMBNAIL, ANALYSIS)
    }
    Upload.objects.filter(pk=upload.pk).update(analysis_key=keys[ANALYSIS])
    files = {"image_key": keys[STILL], "thumbnail_key": keys[THUMBNAIL], "sha256": image.sha256}
    (frame,) = frames_of(upload, image.analysis, Rendered(folder, stills={0: files}))
    frame.status = Frame.Status.ADDED
    return frame


def answers_for(
    source: Import, frames: Sequence[Frame], images: Sequence[Cleaned], ids: Mapping[int, int]
) -> Iterator[WaitingAnswer]:
    """Raters are numbered, as their names are not ours to keep."""
    raters: dict[tuple[str, int], int] = {}
    outlines = {label.pk for label in source.project.labels.filter(kind=Label.Kind.REGION)}

    def ours(shape: Shape, frame: Frame) -> Shape:
        if shape.kind == Kind.FRAME and ids[shape.label] in outlines:
            shape = replace(shape, kind=Kind.BOX, points=((0, 0), (frame.width, frame.height)))
        return replace(shape, label=ids[shape.label])

    for frame, image in zip(frames, images, strict=True):
        repeats: Counter[str] = Counter()
        for answer in image.answers:
            repeats[answer.rater] += 1
            yield WaitingAnswer(
                source=source,
                frame=frame,
                rater=raters.setdefault((answer.rater, repeats[answer.rater]), len(raters) + 1),
                shapes=shapes.dump(ours(one, frame) for one in answer.shapes),
                seconds=max(answer.lead_time or 0, 0),
            )
