"""A variational classifier on PennyLane, and two things that isingc can do beside it."""
