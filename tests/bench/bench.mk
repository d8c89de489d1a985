# make bench, make study and make sbc. docs/performance.md describes the first two.
.PHONY: bench bench-programs study sbc

RANGECAL_DATA ?= ../shared
PEERS ?= $(HOME)/peers
ENGINE ?= mixture

# The kernels are built once for each path that run-time dispatch can take.
BENCH_PATHS := $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),x86-64 x86-64-v3 x86-64-v4,generic)
BENCH_KERNELS = $(BENCH_PATHS:%=$(BUILD)/bench/%/kernels)

$(BUILD)/kernels: $(call objects,tests/bench/kernels.c $(ROBOT))
	$(link) -lm -o $@

$(BENCH_KERNELS): $(BUILD)/bench/%/kernels: $(call objects,tests/bench/kernels.c $(ROBOT))
	@$(MAKE) --no-print-directory $@ BUILD=$(@D) \
	    CFLAGS='$(CFLAGS) -DRCAL_SINGLE_PATH $(addprefix -march=,$(filter-out generic,$*))'

$(BUILD)/bench/latency $(BUILD)/bench/loo: $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(BUILD)/librangecal.a
	$(link) $(LIBS) -o $@

$(BUILD)/bench/driver: $(call objects,$(call sources,tests/bench/driver))
	$(link) -ljansson -lm -o $@

bench-programs: $(BUILD)/rangecal $(BUILD)/rangecal-convert $(addprefix $(BUILD)/bench/,driver latency loo) \
                $(BENCH_KERNELS)

bench: bench-programs
	@rm -rf $(BUILD)/bench/work && mkdir $(BUILD)/bench/work
	@$(BUILD)/bench/driver $(BUILD) $(BUILD)/bench/work '$(RANGECAL_DATA)' '$(PEERS)' $(BENCH)

study: $(BUILD)/rangecal
	@sh tests/bench/study.sh $< '$(RANGECAL_DATA)/data/plaza' $(BUILD)/study $(ENGINE)

sbc: $(BUILD)/rangecal
	@mkdir -p $(BUILD)/sbc
	$< sbc -o $(BUILD)/sbc/ranks.csv --report $(BUILD)/sbc/report.html
