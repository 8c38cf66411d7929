site_name: sackson-envs
site_description: Fast reinforcement-learning environments for three of Sid Sackson's board games
strict: true
use_directory_urls: false  # So that the built site opens from its folder, without a server.
exclude_docs: "*.py"
hooks: [docs/repository_files.py, docs/search_order.py]
validation: { omitted_files: warn, unrecognized_links: warn, anchors: warn }

theme:
  name: material
  font: false  # The pages load nothing from other hosts.
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: teal }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: teal }

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  # `Game.batch` is one word, and `sackson_envs.` or `se.` in front of it is ignored.
  - search: { separator: '[\s\-,()]+|\b(?:sackson_envs|se)\.' }
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/runtime_docstrings.py]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 72  # Ruff wraps the signatures.
            show_object_full_path: true
            show_root_members_full_path: true
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            docstring_section_style: list
            filters:  # Private members, and those that are marked as for the package's own use.
              - "!^_"
              - "!^(act_in_positions|act_in_state|analysis|applier|arrays|checked|dealt|history|judge)$"
              - "!^(note_moves|play_through|ready|refusal|refuse_illegal|retrace|rules|network_for)$"
              - "!^(seated_bots|wrapped|has_exported|judge_planes|setting_defaults|try_apply|view|within)$"

nav:
  - Getting started:
      - index.md
      - The tour: repository/examples/tour.ipynb.md
      - coming-from.md
      - glossary.md
  - The games: [thrust.md, hex-thrust.md, passage.md]
  - Train an agent:
      - environments.md
      - gymnasium.md
      - batch.md
      - libraries.md
      - training.md
      - leagues.md
      - symmetries.md
      - datasets.md
      - ray.md
      - text.md
  - Measure an agent: [benchmark.md, bots.md, trained.md, strength.md, arena.md, analysis.md]
  - Write a search: [states.md, positions.md, search.md, kernels.md, jax.md, openspiel.md]
  - See and play: [pictures.md, playing.md, records.md]
  - Benchmark and look inside: [performance.md, limits.md, architecture.md, own-game.md]
  - API reference: [reference.md, reference-extras.md]
