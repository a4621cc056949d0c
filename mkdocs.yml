site_name: isingc
strict: true
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Writing programs:
      - language.md
      - python.md
      - data.md
      - networks.md
      - formats.md
  - Getting answers:
      - command-line.md
      - solving.md
      - proving.md
      - rounds.md
      - embedding.md
      - chips.md
      - report.md
      - gate-model.md
  - Inside:
      - compiler.md
      - presolve.md
      - extending.md
  - Benchmarks:
      - benchmarks/proving.md
      - benchmarks/embedding.md
      - benchmarks/chips.md
      - benchmarks/solving.md
      - benchmarks/thesis.md
  - Reference:
      - api.md
      - glossary.md
