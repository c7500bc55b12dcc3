# Everything is installed inside this folder. Pass Snakemake options as ARGS="--config preset=paper".
PYTHON ?= python3
CORES ?= all
PRESET ?= extend
SEED ?= $(shell date +%s)
ENVS := core torch vine datasynthesizer smartnoise dpmm twinify

BIN := .venv/bin
SNAKEMAKE := PATH="$$PWD/$(BIN):$$PWD/.conda/condabin:$$PATH" snakemake
INSTALL := $(BIN)/python -m pip install --quiet --no-compile

.PHONY: study figures verify record equivalence benchmark test lint envs slurm-test

study: .conda/installed
	$(SNAKEMAKE) --cores $(CORES) $(ARGS)

figures: .conda/installed
	$(SNAKEMAKE) $(ARGS) --cores $(CORES) --config preset=record

verify: .conda/installed
	$(SNAKEMAKE) mnist --cores 1 $(ARGS) --quiet all --config preset=extend || \
		echo "MNIST could not be fetched, so no image GAN is trained again. See docs/record.md."
	$(SNAKEMAKE) verify --cores $(CORES) $(ARGS) \
		--config preset=extend "record={verify_seed: $(SEED)}"

record: .conda/installed
	$(SNAKEMAKE) results/envs/core --cores 1 --quiet all
	PYTHONPATH=src results/envs/core/bin/python workflow/scripts/merge_record.py $(PRESET)
	$(MAKE) figures
	cp results/record/claims.md docs/results.md
	PYTHONPATH=src results/envs/core/bin/python -m dipstick.papers.leaderboard.standings \
		results/record docs/leaderboard.md
	cp results/record/inference/figures/leaderboard.svg docs/figures/

equivalence: .conda/installed
	$(SNAKEMAKE) equivalence --cores $(CORES) $(ARGS)

benchmark: .conda/installed .venv/dev-installed
	$(SNAKEMAKE) benchmark --cores 1 --forceall $(ARGS)
	for name in pool first_table noise_column models release dpwgan; do \
		OMP_NUM_THREADS=1 $(BIN)/python benchmarks/$$name.py results/benchmark/$$name.csv || exit; \
	done

test: envs .venv/dev-installed
	PATH="$$PWD/$(BIN):$$PWD/.conda/condabin:$$PATH" OMP_NUM_THREADS=1 \
		pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/dev-installed .conda/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules
	$(SNAKEMAKE) --lint

envs: .conda/installed
	$(SNAKEMAKE) $(ENVS:%=results/envs/%) --cores 1 --quiet rules

slurm-test: envs .venv/dev-installed
	PATH="$$PWD/$(BIN):$$PWD/.conda/condabin:$$PATH" tests/workflow/slurm.sh

.venv/installed: envs/workflow.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --requirement $<
	touch $@

.venv/dev-installed: envs/dev.txt pyproject.toml .venv/installed
	$(INSTALL) --requirement $<
	$(INSTALL) --no-deps --editable .
	touch $@

.conda/installed: .venv/installed
	$(BIN)/python workflow/scripts/install_conda.py "$$PWD/.conda"
	touch $@
