"""Two species of Fisher's irises, as scikit-learn ships them, by the size of their sepals."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from .circuit import Reals

SPECIES = {-1: "setosa", 1: "versicolor"}


class Flowers(NamedTuple):
    sepals: Reals  # rows of length and width, in whole millimetres
    labels: Reals


class Split(NamedTuple):
    train: Flowers
    validation: Flowers

    def features(self, sepals: Reals) -> Reals:
        """Standardised by the training flowers alone."""
        features: Reals = (sepals - self.train.sepals.mean(0)) / self.train.sepals.std(0)
        return features

    def amplitudes(self, sepals: Reals) -> Reals:
        """A state forgets its vector's length and sign; beside a constant amplitude, the features keep both."""
        features = self.features(sepals)
        return np.concatenate([features, np.broadcast_to([1.5, 0], features.shape)], axis=-1)


def iris(seed: int) -> Split:
    """75 flowers to train on, and 25 to validate."""
    centimetres, species = load_iris(return_X_y=True)
    sepals, labels = np.rint(10 * centimetres[species < 2, :2]), 2.0 * species[species < 2] - 1
    parts = train_test_split(sepals, labels, test_size=0.25, stratify=labels, random_state=seed)
    return Split(Flowers(*parts[0::2]), Flowers(*parts[1::2]))
