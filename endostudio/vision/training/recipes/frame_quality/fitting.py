"""From the training patients to a served classifier."""

from endostudio.vision.examples import ExampleSet
from endostudio.vision.formats import Split
from endostudio.vision.serving.card import ModelCard, Task
from endostudio.vision.serving.graph import graph_input
from endostudio.vision.training.backbones import weights_name
from endostudio.vision.training.exporting import export
from endostudio.vision.training.pictures import pictures_of
from endostudio.vision.training.recipe import Fitted
from endostudio.vision.training.recipes.frame_quality import QualityOptions
from endostudio.vision.training.recipes.frame_quality.learner import Learner, preprocessing_of
from endostudio.vision.training.session import Session


def fit(data: ExampleSet, options: QualityOptions, session: Session) -> Fitted:
    how = preprocessing_of(options)
    pictures = pictures_of(data.examples, how, session.part(0, 0.03))
    session.progress("Loading the backbone", 0.03)
    learner = Learner(options, pictures, session.part(0.03, 0.95))
    best = learner.learn(data.of(Split.TRAIN), data.of(Split.VAL))

    session.progress("Exporting the model", 0.95)
    one_of_each = {example.label: example for example in data.examples}.values()
    batches = [graph_input(example.picture(), how) for example in one_of_each]
    parity_error = export(learner.network, batches, session.out)
    card = ModelCard(
        task=Task.FRAME_QUALITY,
        output="classes",
        activation="softmax",
        labels=list(data.labels),
        preprocessing=how,
    )
    if options.pretrained:
        start = f"{weights_name(options.backbone)}, with its upper {options.upper_share:.0%}"
    else:
        start = f"{options.backbone} from random weights, with all"
    notes = [
        f"The backbone is {start} of layers trained, at {how.width} pixels.",
        f"Epoch {best.number} of {options.epochs} was kept, as the best on validation patients.",
    ]
    return Fitted(card, parity_error, notes)
