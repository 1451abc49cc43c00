"""What is made of an experiment's results: terminal tables, CSV files, Markdown and HTML."""
