"""The report: read the runs, play a tournament among them, and write one page."""
