"""What a build announces. Each event's `extra` has the `version` and its `days`."""

from airflow.sdk import Asset

TAG = "daybook"
"""Marks the DAGs that build a warehouse."""
WAREHOUSE = Asset("daybook://warehouse")


def table_asset(model: str) -> Asset:
    """For a DAG of your own to be scheduled on: it is updated when this model is rebuilt."""
    return Asset(f"daybook://warehouse/{model}")
