"""Every reader and writer of files. Each part imports only what lies below it, so this module imports nothing.

- `data`: arrays that a program loads, and samples that were drawn elsewhere.
- `imports`: other tools' models, as a `Model`.
- `exports`: a BQM or a constrained model, in other tools' formats.
- `saved`: the whole compiled model, in isingc's own format.
"""
