"""The stated limits. Input past one of them is refused at once."""

MAX_CHIP_QUBITS = 100_000
MAX_EMBEDDING_EFFORT = 1_000
