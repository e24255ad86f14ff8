# Paths are relative to this folder, so a workspace can move.
daybook:
  target: dev
  outputs:
    # Yours to experiment in: `dbt build` writes here and publishes nothing.
    dev: &duckdb
      type: duckdb
      path: ../data/dev.duckdb
      threads: 2
      config_options:
        # Lets BI tools with an older DuckDB driver open the file.
        storage_compatibility_version: v1.4.0
      settings:
        # The machine's own zone must not change a result.
        TimeZone: UTC
        # Beyond this, DuckDB spills to disk. Daybook sets less on a machine with under 8 GB.
        memory_limit: "{{ env_var('DAYBOOK_MEMORY_LIMIT', '4GB') }}"
        # Rows without an `order by` may be stored in any order, which is faster.
        preserve_insertion_order: false
        enable_progress_bar: false

    # Daybook builds here, then publishes the file if the tests pass.
    draft:
      <<: *duckdb
      path: ../data/draft/warehouse.duckdb
