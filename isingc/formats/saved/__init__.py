"""The `.isingc` file: a compiled model, with all that is needed to sample it and to decode samples."""
