# `mkdocs build --strict` writes the manual to build/site. It needs the extra docs.
site_name: qpsvm
site_dir: build/site
use_directory_urls: false  # so that the site also opens from a folder, without a server
theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another host.
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: repository/
hooks:
  - docs/repository_links.py
markdown_extensions:
  - toc:
      permalink: true
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}  # Types are in the signatures.
            docstring_section_style: list
            extensions: [docs/runtime_docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Using qpsvm:
      - library.md
      - estimator.md
      - qp.md
      - command-line.md
      - files.md
      - models.md
  - Checking and comparing:
      - certificates.md
      - comparing.md
      - experiments.md
      - backends.md
  - How it works:
      - mathematics.md
      - algorithms.md
      - architecture.md
      - performance.md
  - api.md
