"""Reports as data. Each module has `record(report)` for JSON and `sheet(report)` for CSV."""
