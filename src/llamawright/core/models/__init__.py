"""Model files: their headers, their names, and the copies that we keep."""
