site_name: lewidi
theme: readthedocs
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - README.md
  - tutorial.md
  - How to:
      - how-to/install.md
      - how-to/connect-a-project.md
      - how-to/read-my-spreadsheet.md
      - how-to/work-in-a-notebook.md
      - how-to/build-a-benchmark.md
      - how-to/run-a-pilot.md
      - how-to/spend-a-small-budget.md
      - how-to/improve-the-pre-labels.md
      - how-to/test-a-language-model.md
      - how-to/settle-contested-items.md
      - how-to/find-doubtful-labels.md
      - how-to/change-a-running-project.md
      - how-to/publish.md
      - how-to/run-it-for-a-team.md
  - Explanations:
      - explanation/soft-labels.md
      - explanation/groups.md
      - explanation/which-scheme.md
      - explanation/which-coefficient.md
      - explanation/what-lewidi-cannot-tell-you.md
      - explanation/glossary.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/python.md
      - reference/sources.md
      - reference/outputs.md
      - reference/pages.md
      - reference/statistics.md
      - reference/claims.md
      - reference/certainty.md
      - reference/scores.md
      - reference/kinds.md
      - reference/spans.md
      - reference/rankings.md
      - reference/rulings.md
      - reference/plans.md
      - reference/models.md
      - reference/model-annotators.md
      - reference/sync.md
      - reference/server.md
      - reference/benchmarks.md
  - developing.md
markdown_extensions:
  # It allows code blocks within a list.
  - pymdownx.superfences
