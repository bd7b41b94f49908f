PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
DEMO := out/demo

.PHONY: install demo test lint test-slow test-sparknlp test-cluster test-yarn test-connect test-kills test-matrix \
	package docs accuracy bench

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(PIP) --editable '.[dev]'
	touch $@

# DEMO_FLAGS="--encoder none" skips the embeddings, and so the download of DistilBERT.
demo: install
	@echo "Writing a synthetic corpus: nobody wrote these posts, and these users do not exist."
	@$(BIN)/python -m sociolect.synthetic $(DEMO)/synthetic
	$(BIN)/sociolect run --posts $(DEMO)/synthetic/posts.parquet --labels $(DEMO)/synthetic/labels.csv \
		--out $(DEMO)/result --overwrite --title "Demo on synthetic users" $(DEMO_FLAGS)
	@printf '\nSome of the synthetic profiles:\n'
	@$(BIN)/python -c "import pandas; print(pandas.read_parquet('$(DEMO)/result/profiles').set_index('user_id') \
		.sort_index().filter(regex='^(status|gender(_confidence)?|age_group|extroverted.*)$$').head().round(2).to_string())"
	@printf '\nProfiles:   $(DEMO)/result/profiles\nModel card: $(DEMO)/result/model/README.md\nReport:     $(DEMO)/result/report.html\n'

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs the model hub and the package index.
test-slow: install
	$(BIN)/pytest -m slow

# Needs Maven.
test-sparknlp: install
	tests/xrce/sparknlp.sh -m pytest -m sparknlp tests/xrce

# Needs Maven and micromamba, for hadoop-aws and SeaweedFS.
test-cluster: install
	$(MAKE) package TORCH=no
	tests/cluster/install-s3.sh
	$(BIN)/pytest -m cluster

# Needs Maven, for Hadoop's mini-cluster.
test-yarn: install
	$(MAKE) package TORCH=no
	tests/cluster/install-hadoop.sh
	$(BIN)/pytest -m yarn

test-connect: install
	$(BIN)/pytest -m connect

test-kills: install
	$(BIN)/pytest -m kills

test-matrix: install
	tests/cluster/matrix.sh

# The cluster brings its own PySpark. TORCH=no leaves out torch too, for images that have it.
# Spark keeps file modes only from a .tar.gz, which is stored rather than compressed to unpack in seconds.
package: install
	rm -rf build && mkdir -p build/env/bin dist
	$(PIP) --dry-run --ignore-installed --report build/needed.json .
	$(BIN)/python -c 'import json; [print(each["metadata"]["name"]) for each in json.load(open("build/needed.json"))["install"]]' \
		| grep -Ev '^(sociolect|pyspark|py4j$(if $(filter no,$(TORCH)),|torch|triton|nvidia.*|cuda.*))$$' > build/needed.txt
	$(PIP) --no-deps --target build/env/lib --requirement build/needed.txt .
	rm -rf build/env/lib/bin
	sed "s/@VERSION@/$$($(BIN)/python -c 'import sys; print("%d.%d" % sys.version_info[:2])')/" \
		conf/spark/python > build/env/bin/python
	chmod +x build/env/bin/python
	SOCIOLECT_PYTHON=$(BIN)/python build/env/bin/python conf/spark/compile.py
	cd build/env && $(abspath $(BIN))/python -c 'import tarfile; tar = tarfile.open("../env.tar.gz", "w:gz", compresslevel=0); tar.add("bin"); tar.add("lib"); tar.close()'
	mv build/env.tar.gz dist/sociolect-env.tar.gz
	rm -rf build

docs: install
	$(BIN)/python -m tests.reference_pages
	$(BIN)/python -m tests.python_types

# These two need the corpora, in the folder that SOCIOLECT_CORPORA names.
accuracy: install
	$(BIN)/python -m tests.benchmarks.accuracy

bench: install
	$(PIP) --editable '.[dev,bench]'
	$(BIN)/python -m tests.benchmarks.performance
