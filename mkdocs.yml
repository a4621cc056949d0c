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
      - rounds.md
      - proving.md
      - report.md
  - Machines:
      - embedding.md
      - chips.md
      - gate-model.md
  - Inside:
      - compiler.md
      - presolve.md
      - extending.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/size.md
      - benchmarks/compiler.md
      - benchmarks/rounds.md
      - benchmarks/solving.md
      - benchmarks/proving.md
      - benchmarks/chips.md
      - benchmarks/thesis.md
      - benchmarks/embedding.md
      - benchmarks/networks.md
      - benchmarks/speed.md
      - benchmarks/formats.md
      - benchmarks/gate-model.md
  - Reference:
      - api.md
      - glossary.md
