"""What operators see: the report, exports, metrics and the live page."""
