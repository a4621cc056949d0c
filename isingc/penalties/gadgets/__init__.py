"""The gadgets, one kind to a file. `isingc.penalties.selection` lists them."""
