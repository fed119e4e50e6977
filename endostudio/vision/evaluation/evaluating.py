"""Running a model's exported graph on the patients of one split."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import numpy as np

from endostudio.vision.errors import BadInput
from endostudio.vision.evaluation import classification, segmentation, worst
from endostudio.vision.evaluation.groups import group_sections
from endostudio.vision.evaluation.labels import Matched, matched
from endostudio.vision.evaluation.record import Case, Estimate, Evaluation, Overlay
from endostudio.vision.evaluation.sections import Section
from endostudio.vision.evaluation.study import SPLIT_NAMES, study_of, warnings_of
from endostudio.vision.evaluation.verdicts import Verdicts
from endostudio.vision.examples import Example, ExampleSet
from endostudio.vision.formats import Split
from endostudio.vision.serving.built_in_filter import BuiltInFilter
from endostudio.vision.serving.card import ModelCard, ModelLabel, Task
from endostudio.vision.serving.findings import Finding
from endostudio.vision.serving.loading import load_classifier, load_outliner
from endostudio.vision.serving.qualities import quality_of
from endostudio.vision.shapes import Kind
from endostudio.vision.types import Progress, Quality

Answer = TypeVar("Answer")
Results = tuple[dict[str, Estimate], list[Section], list[Case], list[Overlay]]


def evaluate(
    model_folder: Path | None,
    data: ExampleSet,
    split: Split,
    *,
    more: Sequence[Section] = (),
    progress: Progress = lambda stage, done: None,
) -> Evaluation:
    """`more` is what the recipe has to add. To use only some patients, pass a smaller set.

    With no folder, the model is the built-in frame filter.
    """
    card = ModelCard.read(model_folder) if model_folder else BuiltInFilter.card
    if not data.of(split):
        raise BadInput(f"The dataset has no {SPLIT_NAMES[split]} patients to evaluate on.")
    labels = matched(_labels_of(card), data.labels)
    trial = _Trial(model_folder, data.of(split), labels, progress)
    run = _outlines if card.task.is_segmentation else _classes
    figures, sections, cases, overlays = run(trial)
    time_taken = Estimate(name="Median time a case, ms", value=1000 * median(trial.seconds))
    groups = group_sections(cases, "Dice" if card.task.is_segmentation else "Accuracy")
    return Evaluation(
        task=card.task,
        split=split,
        dataset_sha256=data.sha256,
        labels=labels.names,
        patient_count=len(data.patients(split)),
        case_count=len(cases),
        figures=figures | {"milliseconds": time_taken},
        study=study_of(card, data, split),
        warnings=warnings_of(card, data, split, labels),
        run_notes=card.provenance.notes if card.provenance else [],
        dataset_name=data.name,
        dataset_notes=list(data.notes),
        sections=[*sections, *more, *groups],
        cases=cases,
        worst=overlays,
    )


def _labels_of(card: ModelCard) -> list[ModelLabel]:
    """A frame filter from elsewhere has its own words for our classes."""
    if card.task != Task.FRAME_QUALITY:
        return card.labels
    return [one.model_copy(update={"code": quality_of(one) or one.code}) for one in card.labels]


@dataclass(frozen=True)
class _Trial:
    folder: Path | None
    examples: Sequence[Example]
    labels: Matched
    progress: Progress
    seconds: list[float] = field(default_factory=list)

    def answers(self, model: Callable[[Any], Answer]) -> Iterator[tuple[Example, Answer]]:
        for done, example in enumerate(self.examples):
            self.progress("Evaluating the model", done / len(self.examples))
            subject = example.features or example.picture()
            start = time.perf_counter()
            answer = model(subject)
            self.seconds.append(time.perf_counter() - start)
            yield example, answer

    def case(self, example: Example, **found: Any) -> Case:
        labels = self.labels.labels
        agreed = sorted(
            (labels[one.label].code or labels[one.label].name, one.points, one.runs)
            for one in example.shapes
        )
        described = json.dumps([agreed, example.size, example.crop], default=float)
        return Case(
            name=example.name,
            patient=example.patient,
            facts=dict(example.facts),
            reference=hashlib.sha256(described.encode()).hexdigest()[:16],
            **found,
        )


def _outlines(trial: _Trial) -> Results:
    assert trial.folder
    model, names = load_outliner(trial.folder), trial.labels.names

    def find(image: Any) -> list[Finding]:
        findings = model.outline(image).findings
        return [replace(one, label=trial.labels.positions[one.label]) for one in findings]

    frames, cases = [], []
    for example, findings in trial.answers(find):
        frames.append(frame := segmentation.measured(example, findings, len(names)))
        cases.append(trial.case(example, score=frame.dice, false_alarm=frame.false_alarm))
    # Run again, so that no mask had to be kept.
    overlays = [
        worst.outlined(trial.examples[at], cases[at], find(trial.examples[at].picture()), names)
        for at in worst.worst_of(cases)
    ]
    figures, sections = segmentation.summarised(frames, names, [case.patient for case in cases])
    return figures, sections, cases, overlays


def _classes(trial: _Trial) -> Results:
    model = load_classifier(trial.folder) if trial.folder else BuiltInFilter()
    names = trial.labels.names
    for example in trial.examples:
        if sum(shape.kind == Kind.FRAME for shape in example.shapes) != 1:
            raise BadInput("This model gives classes, so each case must have exactly one class.")
        if len(example.features) != len(model.card.features):
            raise BadInput("The model reads other measurements than this dataset has.")
    cases = []
    for example, given in trial.answers(model.probabilities):
        if len(given) != len(model.card.labels) or not np.isfinite(given).all():
            raise BadInput("The model does not give a probability for each of its labels.")
        chances = np.zeros(len(names))
        chances[trial.labels.positions] = given
        answer = trial.labels.positions[given.argmax()]
        found = {"truth": example.label, "answer": answer, "probabilities": chances.tolist()}
        cases.append(trial.case(example, score=float(answer == example.label), **found))
    verdicts = Verdicts.of_cases(cases, names)
    sections = classification.sections_of(
        verdicts,
        modalities=[case.facts.get("modality", "") for case in cases],
        informative=_informative(trial.labels) if model.card.task == Task.FRAME_QUALITY else None,
    )
    overlays = [
        worst.misclassified(trial.examples[at], cases[at], names) for at in worst.worst_of(cases)
    ]
    return classification.figures_of(verdicts), sections, cases, overlays


def _informative(labels: Matched) -> int | None:
    qualities = [quality_of(label) for label in labels.labels]
    return qualities.index(Quality.INFORMATIVE) if Quality.INFORMATIVE in qualities else None
