PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt
GENERATED := benchmarks/results/generated
MANUAL := NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

.PHONY: demo test docs wheel benchmark regression blender test-blender picture

demo: .venv/.base
	$(BIN)/homolog demo

test: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(MANUAL)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# The manual, in site/.
docs: .venv/.docs
	$(MANUAL)

# Builds dist/, and tries the wheel in an environment of its own.
wheel:
	$(PYTHON) .ci/check_install.py

# make benchmark SET=path/to/a/folder/of/pairs
SET ?= $(GENERATED)/creature
benchmark: .venv/.peers $(GENERATED)
	$(BIN)/python benchmarks/matching.py $(SET)

$(GENERATED): | .venv/.peers
	$(BIN)/python benchmarks/make_sets.py $@

DATA ?= ../shared/data
regression: .venv/.dev
	$(BIN)/python benchmarks/regression.py $(DATA)

blender:
	$(PYTHON) blender/build.py

test-blender: .venv/.base .venv-blender/.ready
	.venv-blender/bin/pytest blender/tests

# Blender's module needs an older NumPy than Homolog, so it has an environment to itself.
.venv-blender/.ready:
	$(PYTHON) -m venv .venv-blender
	.venv-blender/bin/python -m pip install --quiet pytest "bpy==4.5.*"
	touch $@

# One stamp for the package alone, and one for each optional dependency group.
.venv/.%: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) --editable ".$(if $(filter base,$*),,[$*])"
	touch $@

# The README's picture: the demo's, smaller and at six bits a channel to keep it under 300 kB.
picture: .venv/.base
	rm -rf build/demo && $(BIN)/homolog demo -o build/demo
	$(BIN)/python -c "from PIL import Image; picture = Image.open('build/demo/demo.png').convert('RGB'); \
	picture.thumbnail((960, 960)); picture.point(lambda level: level | 3).save('docs/demo.png', optimize=True)"
