"""An experiment's results as tables, and what is made of them: text, figures and files."""
