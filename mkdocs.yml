site_name: Sparring
site_description: Train game agents by self-play

theme:
  name: material
  font: false  # the default would load them from Google
  features: [content.code.copy, navigation.sections, navigation.footer]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

extra_css: [site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_toc_entry: false
            show_source: false
            show_bases: false
            show_overloads: false
            show_labels: false
            show_submodules: false
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            members_order: source
            docstring_section_style: list
            filters: ["!^_", "^__version__$"]

nav:
  - Home: index.md
  - Guides:
      - Training: training.md
      - Your own game: own-game.md
      - A game in any language: any-language.md
      - Measuring strength: ratings.md
      - Playing: play.md
      - Search: search.md
      - Shipping: shipping.md
      - Learners: learners.md
      - Memory: memory.md
      - Your own parts: own-parts.md
      - The worst case: worst-case.md
      - Teams and rewards: teams.md
      - Partners: partners.md
      - Evolution: evolution.md
      - Machines: machines.md
  - In your own loop:
      - League: league.md
      - Data: data.md
      - Pool: pool.md
      - Evolvers: evolve-api.md
  - Reference:
      - Commands: commands.md
      - Config: config.md
      - Python: python.md
      - Environments: environments.md
      - The exec protocol: protocol.md
      - Games that have been tried: library-games.md
      - JSON output: json.md
      - File formats: formats.md
  - Background:
      - Methods: methods.md
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md
      - Contributing: contributing.md
