"""Circuit to circuit, one pass to a file. `isingc.pipeline` lists them."""
