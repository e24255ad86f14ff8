"""Building the raw days into a draft with dbt, and publishing it as a version."""
