"""Reports for the dashboard and `kb stats`."""
