"""A language model whose LSTM gates are variational circuits, and two uses of it."""
