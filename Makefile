# `make demo` and `make test` set up all that they need, Debian packages included.
PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

RUN_PACKAGES := gcc libc6-dev pkg-config python3-dev python3-venv libasound2-dev libsystemd-dev libspandsp-dev espeak-ng \
  libsofia-sip-ua-dev libopus-dev libpcap0.8-dev
TEST_PACKAGES := $(shell sed 's/\#.*//' tests/packages.txt)
ARCH ?= arm64
CROSS_PACKAGES := $(if $(filter $(ARCH),$(shell dpkg --print-architecture)),gcc libc6-dev,crossbuild-essential-$(ARCH))
DEB_PACKAGES := $(CROSS_PACKAGES) debian-archive-keyring mmdebstrap
IMAGE_PACKAGES := arch-test cpio device-tree-compiler dosfstools e2fsprogs genimage kmod mtools qemu-user-static xz-utils
C_SOURCES := $(shell find native firmware_iface -name '*.[ch]' -o -name 'build_*.py')

# Installs those of the named Debian packages that are missing.
define need
	@missing=$$(for name in $(1); do dpkg -s $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; done); \
	if [ -n "$$missing" ]; then $(SUDO) apt-get update && \
	  $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing; fi
endef

.PHONY: demo test lint build package image

demo: .venv/installed
	$(BIN)/tipring run --config examples/demo/demo.toml

# Many tests mostly wait, so more run at once than there are cores. Those with live audio run apart from the heavy ones,
# and once more, alone, if they fail: a machine that stalls makes their peers drop audio.
test: lint build
	$(call need,$(TEST_PACKAGES))
	$(BIN)/python -m tests.rig.asterisk_package
	$(BIN)/pytest -q -n 4 --dist loadgroup -m "not live"
	$(BIN)/pytest -q -n 3 --dist loadgroup -m live || $(BIN)/pytest -q -m live --last-failed --last-failed-no-failures all

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

build: .venv/installed

package: .venv/installed
	$(call need,$(DEB_PACKAGES))
	$(BIN)/python -m images package --arch $(ARCH)

image: .venv/installed
	$(call need,$(DEB_PACKAGES) $(IMAGE_PACKAGES))
	mkdir -p build/images dist
	$(SUDO) $(BIN)/python -B -m images card --arch $(ARCH)

.venv/installed: pyproject.toml $(C_SOURCES)
	$(call need,$(RUN_PACKAGES))
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

# PyTorch is there to check the C scorer against; its release is pinned, as mypy reads its annotations.
.venv/dev-installed: pyproject.toml | .venv/installed
	$(BIN)/pip install -q -e '.[dev,plot,train]' torch==2.13.0
	touch $@
