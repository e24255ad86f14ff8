"""Sources hand over originals: files, replies and query results, as they came."""
