"""What the recipe adds to a report."""

from endostudio.vision.evaluation.comparing import against_built_in
from endostudio.vision.evaluation.evaluating import evaluate
from endostudio.vision.evaluation.sections import Section
from endostudio.vision.examples import ExampleSet
from endostudio.vision.formats import Split
from endostudio.vision.training.recipes.frame_quality import QualityOptions
from endostudio.vision.training.recipes.frame_quality.folds import cross_validation
from endostudio.vision.training.session import Session


def sections(data: ExampleSet, options: QualityOptions, session: Session) -> list[Section]:
    folds = cross_validation(data, options, session)
    split, progress = Split.TEST if data.of(Split.TEST) else Split.VAL, session.part(1, 1).progress
    ours, built_in = (evaluate(one, data, split, progress=progress) for one in (session.out, None))
    return [against_built_in(ours, built_in), *folds]
