"""The array IR: what a program means, with no word of bits."""
