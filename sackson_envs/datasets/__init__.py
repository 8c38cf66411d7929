"""Games stored in Parquet files."""
