PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-slow lint install constraints

demo: $(INSTALLED)
	@$(BIN)/daybook demo

test: $(INSTALLED)
	$(BIN)/pytest -n auto --dist worksteal -m "not slow"

test-slow: $(INSTALLED)
	$(BIN)/pytest -n auto --dist worksteal -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint dbt_project/models dbt_project/tests/*.sql
	$(BIN)/lint-imports

install: $(INSTALLED)

# Pin the newest versions that pyproject.toml allows.
constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header \
		--no-annotate --all-extras --group dev --group cluster pyproject.toml --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# Without compiled bytecode, importing Airflow and dbt takes several times as long.
$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraints constraints.txt \
		--group dev --editable '.[postgres]'
	$(BIN)/python -m compileall -q src
	touch $@
