"""A character-level RNN: trained on real text, rounded, imported, and decoded under constraints."""
