site_name: numba_dnm
theme:
  name: readthedocs
  highlightjs: false # it would load from another site
use_directory_urls: false
hooks: [docs/site_files.py]
strict: true
validation:
  anchors: warn
  omitted_files: warn
not_in_nav: /data/README.md

nav:
  - README.md
  - docs/tutorial.md
  - Topics:
      - docs/model.md
      - docs/columns.md
      - docs/files.md
      - docs/explaining.md
      - docs/rules.md
      - docs/export.md
      - docs/boards.md
      - docs/forecasting.md
      - docs/tuning.md
      - docs/gpu.md
      - docs/paper.md
      - docs/research.md
      - docs/benchmarks.md
  - Look up:
      - docs/commands.md
      - docs/options.md
      - docs/reference.md
      - docs/glossary.md
      - CHANGELOG.md
  - Develop:
      - CONTRIBUTING.md
      - docs/architecture.md

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            show_bases: false
            show_root_heading: true
            show_source: false
