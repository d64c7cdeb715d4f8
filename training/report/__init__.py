"""An evaluation as one HTML page, with its tables as CSV."""
