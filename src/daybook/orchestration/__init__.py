"""Airflow and Cosmos. With dags/, this is the only code that imports them."""
