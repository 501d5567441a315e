"""The parts that formats are built from: JSON, tables, dates and sorting."""
