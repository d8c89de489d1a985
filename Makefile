BUILD ?= build
CFLAGS ?= -O3 -g1
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wno-format-truncation
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -I. -I$(BUILD)/include -fopenmp -fno-math-errno -fno-trapping-math \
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

$(BUILD)/rangecal: $(call objects,$(CLI)) $(BUILD)/librangecal.a
	@$(CC) $(ALL_CFLAGS) $^ $(LIBS) -o $@

# `make build/tests/model` builds the tests of one folder.
.SECONDEXPANSION:
.SECONDARY:
$(BUILD)/tests/%: $$(call objects,$$(call sources,tests/$$* tests/support)) $(BUILD)/librangecal.a
	@mkdir -p $(@D)
	@$(CC) $(ALL_CFLAGS) $^ $(LIBS) -lcriterion -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
