"""The engine for Trino and Iceberg. It is imported only when daybook.toml asks for it."""
