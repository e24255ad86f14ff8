"""Landing: from originals to typed Parquet, one business day at a time."""
