site_name: csw_ner
theme:
  name: material
  font: false  # or each page would fetch fonts from Google
  features: [content.code.copy, navigation.sections, search.highlight]
hooks: [packaging/site_hooks.py]
extra_javascript: [packaging/search_options.js]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
validation:
  links: { anchors: warn, unrecognized_links: warn }
  nav: { omitted_files: ignore }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [packaging/site_hooks.py:ExamplesAsCode]
            filters: ["!^_"]
            show_root_heading: true
            show_source: false
            separate_signature: true
            show_signature_annotations: true
nav:
  - README.md
  - Main jobs: [docs/submission.md, docs/search.md, docs/ports.md]
  - Guides:
      - docs/new-pair.md
      - docs/tagging.md
      - docs/languages.md
      - docs/fine-tuning.md
      - docs/benchmark.md
      - docs/deployment.md
      - docs/hugging-face.md
      - docs/keras.md
  - Models:
      - docs/calcs2018.md
      - embeddings/README.md
      - docs/gazetteer-moe.md
      - docs/queries.md
      - docs/best-and-fast.md
      - csw_ner/models/spanglish/README.md
      - experiments/README.md
  - Reference: [docs/recipes.md, docs/formats.md, docs/inputs.md, docs/python.md, docs/glossary.md, CHANGELOG.md]
  - Development: [CONTRIBUTING.md, docs/architecture.md]
