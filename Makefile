BUILD ?= build
CFLAGS ?= -O3 -g1
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wno-format-truncation
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -I. -I$(BUILD)/include -fopenmp -fPIC -fno-semantic-interposition -fno-math-errno -fno-trapping-math \
             -ffp-contract=fast $(WARNINGS) $(CFLAGS)
LIBS = -lgsl -lgslcblas -llapacke -lcsv -ljansson -lm

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
CLI := $(filter-out calib/cli/convert/%,$(call sources,calib/cli))
LIBRARY := $(filter-out calib/cli/% filter/example/%,$(call sources,model sampler diag data filter plots calib))

all: $(BUILD)/librangecal.a $(if $(wildcard calib/cli/main.c),$(BUILD)/rangecal)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/librangecal.a: $(call objects,$(LIBRARY))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/rangecal: $(call objects,$(CLI) $(BUILD)/command_list.c) $(BUILD)/librangecal.a
	@$(CC) $(ALL_CFLAGS) $^ $(LIBS) -o $@

COMMANDS := $(sort $(basename $(notdir $(wildcard calib/cli/commands/*.c))))
$(BUILD)/command_list.c: calib/cli
	@mkdir -p $(@D)
	@{ echo '#include "calib/cli/command_list.h"'; \
	   for name in $(COMMANDS); do echo "extern const cli_command cli_command_$$name;"; done; \
	   echo 'const cli_command *const cli_commands[] = {$(COMMANDS:%=&cli_command_%,) NULL};'; } > $@
$(BUILD)/command_list.c: $(wildcard calib/cli/commands)

FRAMEWORK := $(addprefix calib/cli/,help.c messages.c options.c program.c suggest.c)
$(BUILD)/rangecal-convert: $(call objects,$(call sources,calib/cli/convert) $(FRAMEWORK)) $(BUILD)/librangecal.a
	@$(CC) $(ALL_CFLAGS) $^ -lmatio -lnetcdf $(LIBS) -o $@

$(BUILD)/obj/tests/%.o: ALL_CFLAGS += -O1
$(BUILD)/obj/tests/support/programs.o: ALL_CFLAGS += -DTEST_BUILD_FOLDER='"$(abspath $(BUILD))"'
$(BUILD)/tests/cli: | $(BUILD)/rangecal $(if $(wildcard calib/cli/convert/main.c),$(BUILD)/rangecal-convert)

FILES ?= $(shell git ls-files '*.[ch]')
lint:
	clang-format --dry-run --Werror $(strip $(FILES))
	clang-tidy --quiet $(filter %.c,$(strip $(FILES))) -- -std=c11 -D_GNU_SOURCE -I. -DTEST_BUILD_FOLDER='""' \
	    -fopenmp 2>&1 | { ! grep -v 'warnings\? generated'; }
	$(if $(filter-out tests/% %.h,$(strip $(FILES))),cppcheck --quiet --error-exitcode=1 --enable=warning$(COMMA)performance$(COMMA)portability \
	    --inline-suppr --std=c11 -I. -D_GNU_SOURCE $(filter-out tests/% %.h,$(strip $(FILES))))
COMMA := ,

# `make build/tests/model` builds the tests of one folder.
.SECONDEXPANSION:
.SECONDARY:
$(BUILD)/tests/%: $$(call objects,$$(call sources,tests/$$* tests/support)) $(BUILD)/librangecal.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_CFLAGS) $^ $(LIBS) -lcriterion -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
