"""Results as tables, plots, animations and one self-contained page."""
