# `make help` lists the targets. Sources are found by folder, so a new file needs no line here.
BUILD ?= build
VERSION := $(shell sed -n 's/^.define RCAL_VERSION "\(.*\)"/\1/p' model/numeric/status.h)

.PHONY: all objects help demo run-demo test run-tests docs clean
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.SUFFIXES:

all: $(BUILD)/rangecal $(BUILD)/rangecal-convert libraries $(BUILD)/rangecal.1 $(BUILD)/rangecal.bash

help:
	@echo 'make             the programs, libraries, manual page and completion, in $(BUILD)/'
	@echo 'make demo        simulate, calibrate, replay, and write $(BUILD)/demo/report.html'
	@echo 'make test        run the tests; those on real data read $$RANGECAL_DATA (default ../shared)'
	@echo 'make install     under PREFIX (default /usr/local) and DESTDIR; also `make uninstall`'
	@echo 'make dist        $(BUILD)/rangecal-$(VERSION).tar.gz'
	@echo 'make lint        clang-format, clang-tidy and cppcheck, on FILES (default: all); also `make format`'
	@echo 'make docs        write docs/commands.md from the option tables'
	@echo 'make sbc         the full simulation-based calibration of the sampler'
	@echo 'make fuzz        fuzz the file readers'
	@echo 'make firmware    build the robot example for a Cortex-M4F, and run it under qemu'
	@echo 'make bench       time every command; `make study` reruns the published study'
	@echo 'make clean       remove $(BUILD)/'
	@echo 'Only demo and test install missing Debian packages. V=1 shows each command in full.'

include .make/flags.mk

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# Starts a recipe: makes the target's folder, and prints one short line unless V=1 or -s.
step = @mkdir -p $(@D); $(if $(V),set -x;,$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '  $(1) $@';))

$(BUILD)/obj/%.o: %.c .make/flags.mk | $(BUILD)/packages-named
	$(call step,CC) $(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

include .make/libraries.mk

objects: $(call objects,$(filter-out filter/example/%,$(call sources,$(LIBRARY_FOLDERS))))

# ---- Programs

FRAME := $(addprefix calib/cli/,help.c messages.c options.c paths.c program.c suggest.c)
COMMANDS := $(sort $(basename $(notdir $(wildcard calib/cli/commands/*.c))))
CLI := $(filter-out calib/cli/main.c calib/cli/convert/% calib/cli/reference/%,$(call sources,calib/cli)) \
       $(BUILD)/command_list.c
CONVERT := $(filter-out %/main.c,$(call sources,calib/cli/convert))
CONVERT_LIBS = -lmatio -lz -lnetcdf
# gcc's OpenMP is linked in, so that it starts after calib/cli/program.c has said how its threads wait.
OPENMP := $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),,$(call archives,libgomp.a))
link = $(call step,LINK) $(CC) $(ALL_CFLAGS) $(LDFLAGS) $^

$(BUILD)/command_list.c: calib/cli/commands
	$(call step,WRITE) { echo '#include "calib/cli/frame.h"'; \
	    printf 'extern const cli_command cli_command_%s;\n' $(COMMANDS); \
	    echo 'const cli_command *const cli_commands[] = {$(COMMANDS:%=&cli_command_%,) NULL};'; } > $@

$(BUILD)/rangecal: $(call objects,calib/cli/main.c $(CLI)) $(BUILD)/librangecal.a
	$(link) $(LIBS) $(OPENMP) -o $@

$(BUILD)/rangecal-convert: $(call objects,calib/cli/convert/main.c $(CONVERT) $(FRAME)) $(BUILD)/librangecal.a
	$(link) $(CONVERT_LIBS) $(LIBS) $(OPENMP) -o $@

# ---- The manual page, bash completion and docs/commands.md, all from the commands' option tables

$(BUILD)/reference: $(call objects,$(call sources,calib/cli/reference) $(CLI) $(CONVERT)) $(BUILD)/librangecal.a
	$(link) $(CONVERT_LIBS) $(LIBS) -o $@

$(BUILD)/rangecal.1 $(BUILD)/rangecal.bash $(BUILD)/commands.md: $(BUILD)/reference
	$(call step,WRITE) $< $(@F) > $@

docs: $(BUILD)/commands.md
	cp $< docs/commands.md

# ---- The two commands that set a machine up

packages = CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' sh .make/packages.sh
# A second make sees the packages that were just installed. It uses every core unless -j was given.
PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell getconf _NPROCESSORS_ONLN))

$(BUILD)/packages-named:
	@mkdir -p $(@D); $(packages) name build && touch $@

demo:
	@$(packages) install build
	@$(MAKE) $(PARALLEL) run-demo

# The first run has no truth. The second has one, only to score the result.
DEMO = $(BUILD)/demo
DEMO_SITE = --size 12 --speed 0.7 --beacons 5 --rate 20 --sigma 0.08 --offset 0.3 --offset-sd 0.3 --time-offset 0.15 \
            --lever-x 0.2 --reverse 0.1
run-demo: $(BUILD)/rangecal
	@rm -rf $(DEMO)
	$< simulate -o $(DEMO)/first $(DEMO_SITE) --seed 1 --no-truth
	$< simulate -o $(DEMO)/second $(DEMO_SITE) --seed 2 --duration 60
	$< calibrate $(DEMO)/first --holdout $(DEMO)/second -o $(DEMO) --figures $(DEMO)/figures
	$< replay $(DEMO)/calibration.json $(DEMO)/second -o $(DEMO)/track.csv --report $(DEMO)/replay.html
	@echo; echo 'Open $(DEMO)/report.html for the calibration, and $(DEMO)/replay.html for the track.'

test:
	@$(packages) install build test
	@$(MAKE) $(PARALLEL) run-tests

# ---- Tests: a Criterion program for each folder, as in `make build/tests/model`

TEST_FOLDERS ?= model sampler diag data filter plots calib cli
TESTS = $(TEST_FOLDERS:%=$(BUILD)/tests/%)
CRITERION = -lcriterion

run-tests: $(TESTS)
	@sh .make/run-tests.sh $^

# A test's own code is compiled for a quick build; the library under test is not.
$(BUILD)/obj/tests/%.o: TEST_CFLAGS = $(if $(filter test_%,$(@F)),-O1)
$(BUILD)/obj/tests/support/programs.o: TEST_CFLAGS = -DTEST_BUILD_FOLDER='"$(abspath $(BUILD))"'

$(TESTS): $(BUILD)/tests/%: $$(call objects,$$(call sources,tests/$$* tests/support)) $(BUILD)/librangecal.a
	$(link) $(LIBS) $(CRITERION) -o $@

$(BUILD)/tests/cli: | $(BUILD)/rangecal $(BUILD)/rangecal-convert

clean:
	rm -rf $(BUILD)

include .make/bag.mk .make/firmware.mk .make/install.mk .make/lint.mk $(wildcard tests/*/*.mk)
