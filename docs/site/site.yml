# The settings of the site, in the format of mkdocs.yml. build.py hands them to Zensical.
site_name: priormerge
use_directory_urls: false  # so that the pages also open from a folder

nav:
  - Home: index.md
  - Tutorials:
      - Species counts: tutorials/ecologist.md
      - Sequencing libraries: tutorials/genomics.md
      - Mixture models: tutorials/mixtures.md
      - Rates: tutorials/theorist.md
  - How to:
      - Use the command: command.md
      - Read a file: files.md
      - Work from R: r.md
      - Save tables, figures and reports: output.md
      - Choose a prior: priors.md
      - Compare priors: questions.md
      - Forecast how much more data: forecasts.md
      - Compare richness and diversity: conclusions.md
      - Estimate what is unseen: extrapolation.md
      - Compare sites and surveys: diversity.md
      - Check a mixture model: mixtures.md
      - Choose or write a kernel: kernels.md
      - Use a posterior, and draw from it: posteriors.md
      - Use your own Lévy density: crm.md
      - Add your own family: families.md
  - The mathematics:
      - Distances: distances.md
      - Bounds: bounds.md
      - The bracket by simulation: simulation.md
      - The merging theorems: theorems.md
      - Diversity and the check: derivations.md
  - Reference:  # build.py adds a page for each layer
      - The library: library.md
  - Glossary: glossary.md
  - The project:
      - Performance: performance.md
      - Contributing: contributing.md
      - Changelog: changelog.md

theme:
  font: false  # the site loads nothing from elsewhere
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
extra_css: [style.css]

markdown_extensions:
  - tables
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 2}

plugins:
  - search
  - autorefs
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            docstring_options: {warnings: false}  # two parameters may share an entry
            docstring_section_style: list
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            show_attribute_values: false
            signature_crossrefs: true
            filters:
              - "!^_"
              # What the layers give each other, and users have no need of.
              - "!^(array|batch|batched_density|by_rows|cluster_law|draw|draw_jumps|draw_next|edges|fit_each)$"
              - "!^(joined|known_range|law|likelihood|log_at_scores|log_ratios|log_size)$"
              - "!^(partition_law|position|posteriors|run|selection|shares_rows|with_counts)$"
