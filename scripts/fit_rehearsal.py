"""Rewrites the statistics that retraining rehearses on. Run it after every change of the network.

python -m scripts.fit_rehearsal
"""

import numpy as np

from endostudio.vision.quality import SHIPPED
from endostudio.vision.training.frame_network import FrameNetwork
from endostudio.vision.training.rehearsal import Rehearsal
from scripts.fitting.frame_data import pool_of, public_pictures, training_pictures
from scripts.fitting.frame_network import features_of

VIEWS = 3_000


def main() -> None:
    random, network = np.random.default_rng(1), FrameNetwork.built_in()
    pool = pool_of(training_pictures(public_pictures(), random), VIEWS, random)
    Rehearsal.of(network.standardise(features_of(network, pool.views)).numpy()).save(SHIPPED)


if __name__ == "__main__":
    main()
