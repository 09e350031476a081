site_name: Mottle
exclude_docs: "*.py"
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  navigation_depth: 3
extra_css: [style.css]

markdown_extensions:
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/lazy_properties.py]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Tutorials:
      - tutorials/particles.md
      - tutorials/tissue.md
      - tutorials/land-cover.md
      - tutorials/regions.md
  - Guide:
      - classes.md
      - strokes.md
      - napari.md
      - regions.md
      - objects.md
      - stacks.md
      - models.md
      - command.md
      - files.md
      - large.md
      - viewer.md
      - evaluate.md
      - stages.md
  - Reference:
      - reference/segment.md
      - reference/results.md
      - reference/regions.md
      - reference/models.md
      - reference/files.md
      - reference/metrics.md
      - reference/stages.md
  - About:
      - speed.md
      - paper.md
      - development.md
