# The bpy wheel exists for Python 3.11 (Blender 4.2 to 5.0) and 3.13 (5.1 and later).
HAS_BPY = import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 13)])
PYTHON ?= $(shell for p in python3.11 python3.13 python3 python; do \
	$$p -c '$(HAS_BPY)' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
BPY ?= bpy
BLENDER ?= blender
GODOT ?= godot
SCRIPTS = $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN = $(VENV)/$(SCRIPTS)
# The linters live apart, so that their verdict does not hang on the NumPy that bpy brings.
LINT = .venv-lint/$(SCRIPTS)
LINTERS = ruff==0.17.8 mypy==2.5.0 numpy==2.4.6 fake-bpy-module-4.5==20260730
# A worker for each core. One that runs out of tests takes some from another.
PARALLEL ?= -n auto --dist worksteal
# Many tests start a Python of their own, which would compile the add-on again each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-matrix test-blender test-gui test-packaging test-windows test-gltf test-godot lint bench

demo: $(VENV)/.has-brushwork
	$(BIN)/brushwork convert sample_maps/station.map -o build/demo/station.blend
	$(BIN)/brushwork convert sample_maps/station.map -o build/demo/station.png
	$(BIN)/python sample_maps/generator/railway.py build/demo
	@echo "Open build/demo/station.blend in Blender. build/demo/station.png is the player's view."

# NumPy's own threads would only fight the workers for the cores.
test: export OPENBLAS_NUM_THREADS = 1
test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q $(PARALLEL) $(ARGS)

test-matrix:
	.ci/run --matrix

test-blender:
	"$(BLENDER)" -b --factory-startup --python-exit-code 1 -P tests/run_in_blender.py -- \
		-q $(or $(ARGS),tests/blender)

test-gui: $(VENV)/.has-test
	BLENDER="$(BLENDER)" $(BIN)/python -m pytest -q $(PARALLEL) $(or $(ARGS),tests/gui)

test-packaging: $(VENV)/.has-test
	BLENDER="$(BLENDER)" $(BIN)/python -m pytest -q $(or $(ARGS),tests/packaging)

test-windows:
	PYTHON="$(PYTHON)" .ci/wine-python -m pytest -q $(ARGS)

test-gltf: $(VENV)/.has-test build/node_modules/gltf-validator
	NODE_PATH=build/node_modules $(BIN)/python -m pytest -q tests/engines/test_validity.py $(ARGS)

test-godot: $(VENV)/.has-test
	GODOT="$(GODOT)" $(BIN)/python -m pytest -q --ignore tests/engines/test_validity.py \
		$(or $(ARGS),tests/engines)

lint: .venv-lint/.has-linters
	$(LINT)/ruff check .
	$(LINT)/ruff format --check .
	$(LINT)/mypy

bench: $(VENV)/.has-brushwork
	$(BIN)/python benchmarks/importing.py $(MAPS)
	$(BIN)/python benchmarks/growth.py $(MAPS)
	BLENDER="$(BLENDER)" $(BIN)/python benchmarks/escaping.py $(MAPS)
	$(BIN)/python benchmarks/reloading.py $(MAPS)
	$(BIN)/python benchmarks/reloading.py --copies 10 --rounds 1 $(MAPS)
	$(BIN)/python benchmarks/converting.py $(MAPS)
	$(BIN)/python benchmarks/models.py $(MAPS)
	$(BIN)/python benchmarks/compiled.py sample_maps/station.bsp
	$(BIN)/python benchmarks/picking.py
	$(BIN)/python benchmarks/hovering.py
	$(BIN)/python benchmarks/dragging.py

$(VENV)/.has-brushwork: pyproject.toml
	@"$(PYTHON)" -c '$(HAS_BPY)' 2>/dev/null || { \
		echo "Install Python 3.11 or 3.13: Blender's bpy wheel exists for no other."; \
		echo "If you have one that is not on PATH, run: make PYTHON=/path/to/python"; exit 1; }
	"$(PYTHON)" -m venv $(VENV)
	$(BIN)/python -m pip install -q '$(BPY)' -e .
	@touch $@

$(VENV)/.has-test: $(VENV)/.has-brushwork
	$(BIN)/python -m pip install -q -e '.[test]'
	@touch $@

build/node_modules/gltf-validator:
	npm install --silent --no-save --prefix build gltf-validator@2.0.0-dev.3.10

.venv-lint/.has-linters: Makefile
	"$(PYTHON)" -m venv .venv-lint
	$(LINT)/python -m pip install -q $(LINTERS)
	@touch $@
