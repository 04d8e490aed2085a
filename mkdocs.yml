site_name: featreport
site_description: R's lm and glm in Python, with feature selection and reports
use_directory_urls: false  # so that the pages also open as files

theme:
  name: readthedocs
  highlightjs: false  # it would come from another host; Pygments colours the code instead
  navigation_depth: 2
extra_css: [site.css]

nav:
  - Overview: index.md
  - Start:
      - quick-start.md
      - coming-from-r.md
      - statsmodels.md
      - data.md
      - formulas.md
      - large-data.md
  - Fit and test:
      - diagnosis.md
      - inference.md
      - counts-and-classes.md
      - many-levels.md
  - Choose a model:
      - choosing.md
      - select.md
      - lasso.md
      - stepwise-and-subsets.md
      - averaging.md
      - mrmr-and-pls.md
      - scikit-learn.md
  - Write it up:
      - tables.md
      - reports.md
      - sharing.md
  - Check against R:
      - porting.md
      - checking.md
  - Worked analyses:
      - example-risk-factors.md
      - example-counts.md
      - example-wages.md
      - example-experiment.md
  - Look up:
      - reference.md
      - commands.md
      - limits.md
      - benchmarks.md
      - simulations.md
      - changelog.md
      - development.md

exclude_docs: /tools/
not_in_nav: |
  /classes/
  /functions/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

hooks: [docs/tools/hooks.py]
markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: friendly}
  - pymdownx.superfences
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            inherited_members: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
