# make bench, make study and make sbc. docs/performance.md describes the first two.
.PHONY: bench bench-programs bench-rivals study sbc

RANGECAL_DATA ?= ../shared
PEERS ?= $(HOME)/peers
ENGINE ?= mixture
# The commit to time beside this tree: release 0.1.0.
EARLIER ?= b519956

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

# Either may be out of reach, without git or Ceres; the driver then says what it skips.
EARLIER_TREE = $(BUILD)/bench/$(EARLIER)
bench-rivals:
	@test -d $(EARLIER_TREE) || ! git cat-file -e '$(EARLIER)' 2>/dev/null || \
	    { mkdir -p $(EARLIER_TREE) && git archive '$(EARLIER)' | tar --extract --directory $(EARLIER_TREE); }
	@test ! -d $(EARLIER_TREE) || \
	    $(MAKE) -s -C $(EARLIER_TREE) BUILD=build build/rangecal build/rangecal-convert build/bench/loo
	@mkdir -p $(BUILD)/bench; test -x $(BUILD)/bench/ceres || \
	    $(CXX) -O3 -march=native -I/usr/include/eigen3 '$(RANGECAL_DATA)/peers/ceres_bench.cc' -lceres -lglog \
	        -o $(BUILD)/bench/ceres 2>/dev/null || echo 'Not built: the Ceres peer, which needs libceres-dev.' >&2

bench: bench-programs bench-rivals
	@rm -rf $(BUILD)/bench/work && mkdir $(BUILD)/bench/work
	@$(BUILD)/bench/driver $(BUILD) $(EARLIER_TREE)/build $(BUILD)/bench/work '$(RANGECAL_DATA)' '$(PEERS)' $(BENCH)

study: $(BUILD)/rangecal
	@sh tests/bench/study.sh $< '$(RANGECAL_DATA)/data/plaza' $(BUILD)/study $(ENGINE)

sbc: $(BUILD)/rangecal
	@mkdir -p $(BUILD)/sbc
	$< sbc -o $(BUILD)/sbc/ranks.csv --report $(BUILD)/sbc/report.html
	$< sbc -o $(BUILD)/sbc/term-ranks.csv --report $(BUILD)/sbc/terms.html --replicates 200 \
	    --models scale+lag+lever+rise+bearing+drift+creep,scale+heights,scale+survey,scale+correlated,nlos+blocked,scale+differences+tags+flight
