"""Cross-validation with each patient in one fold. It only measures: nothing is chosen by it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from endostudio.vision import balancing
from endostudio.vision.evaluation.classification import sections_for
from endostudio.vision.evaluation.sections import Section
from endostudio.vision.examples import Example, ExampleSet
from endostudio.vision.training.pictures import pictures_of
from endostudio.vision.training.recipes.frame_quality import QualityOptions
from endostudio.vision.training.recipes.frame_quality.frames import ORDER
from endostudio.vision.training.recipes.frame_quality.learner import Learner, preprocessing_of
from endostudio.vision.training.session import Session
from endostudio.vision.types import Quality


def cross_validation(data: ExampleSet, options: QualityOptions, session: Session) -> list[Section]:
    if not options.folds:
        return []
    session = replace(session, workspace=session.workspace / "folds")
    pictures = pictures_of(data.examples, preprocessing_of(options), session.part(0, 0))
    held_out, answers = [], []
    for number, fold in enumerate(folds_of(data.examples, options.folds)):
        patients = {example.patient for example in fold}
        others = [example for example in data.examples if example.patient not in patients]
        learner = Learner(options, pictures, _session_of(number, options.folds, session))
        learner.learn(others, validation=[])
        held_out += fold
        answers.append(learner.probabilities(fold))
    first, *rest = sections_for(
        [example.label for example in held_out],
        np.concatenate(answers),
        [label.name for label in data.labels],
        [example.patient for example in held_out],
        title=f"{options.folds}-fold cross-validation",
        informative=ORDER.index(Quality.INFORMATIVE),
    )
    method = (
        f"The recipe was trained {options.folds} more times, each for all its epochs. Every frame "
        "of the dataset was judged by the one network that had not seen its patient. "
    )
    return [first.model_copy(update={"text": method + first.text}), *rest]


def folds_of(examples: Sequence[Example], count: int) -> list[list[Example]]:
    tally = balancing.tally_of(
        (one.patient, one.facts.get("site", ""), [one.label]) for one in examples
    )
    dealt = balancing.deal(tally, [1] * count, {})
    return [[one for one in examples if dealt[one.patient] == fold] for fold in range(count)]


def _session_of(number: int, folds: int, session: Session) -> Session:
    """With a checkpoint of its own, and no points on the run's curves."""
    part = session.part(number / folds, (number + 1) / folds)
    return replace(
        session,
        workspace=session.workspace / str(number),
        progress=lambda stage, done: part.progress(f"Fold {number + 1} of {folds}", done),
        on_epoch=lambda epoch: None,
    )
