"""Where frames come from: ADCs and replayed recordings."""
