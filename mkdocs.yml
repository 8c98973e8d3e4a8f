site_name: Homolog
site_description: For every point of one 3D shape, the same point on another.
use_directory_urls: false  # so that site/index.html can be opened without a server

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
extra_css: [manual.css]

nav:
  - Home: index.md
  - How to choose: choosing.md
  - Guides:
      - Retexture a scan: guides/retexture.md
      - guides/wrap-a-head.md
      - guides/track-a-sequence.md
      - guides/landmark-a-collection.md
      - guides/refine.md
  - Using Homolog:
      - matching.md
      - refining.md
      - maps.md
      - wrapping.md
      - tracking.md
      - scans.md
      - transferring.md
      - viewing.md
      - evaluating.md
      - batches.md
      - morphometrics.md
  - Reference:
      - commands.md
      - api.md
      - formats.md
      - limits.md
  - Measured figures:
      - results.md
      - nam-paper.md
      - garment-paper.md
      - benchmarks.md
  - For contributors:
      - architecture.md

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            # Types stand in the signatures, and one entry may describe several parameters.
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            heading_level: 3
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
