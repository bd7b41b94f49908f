"""The model card and the HTML report."""
