"""The smallest adversarial change to a handwritten digit, for a binarized classifier."""
