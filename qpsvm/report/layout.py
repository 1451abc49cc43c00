"""The names of the files that hold an experiment's results."""

RUNS, SUMMARY, AGREEMENT, TRACES = "runs.csv", "summary.csv", "agreement.csv", "traces.csv"
HTML, MARKDOWN = "report.html", "report.md"
FIGURES, TABLES = "report-figures", "report-tables"
OUTPUTS = RUNS, SUMMARY, AGREEMENT, TRACES, HTML, MARKDOWN, FIGURES, TABLES
