# `make fuzz` runs each libFuzzer target in turn, under the address and undefined-behaviour sanitizers.
# An input that fails is saved in $(BUILD)/fuzz/; pass it to the target there to see the failure again.
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= table draws calibration
FUZZ = $(BUILD)/fuzz
FUZZ_CFLAGS = -iquote $(FUZZ)/include $(LANGUAGE) $(MATHS) -O1 -g -fsanitize=address,undefined,float-cast-overflow \
              -fno-sanitize-recover=all

.PHONY: fuzz
.PRECIOUS: $(FUZZ)/obj/%.o

fuzz: $(FUZZ_TARGETS:%=$(FUZZ)/%)
	@for target in $(FUZZ_TARGETS); do \
	    mkdir -p $(FUZZ)/corpus/$$target && echo "Fuzzing the $$target reader for $(FUZZ_SECONDS) s" && \
	    $(FUZZ)/$$target -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=4096 -len_control=20 -verbosity=0 -print_funcs=0 \
	        -print_final_stats=1 -dict=tests/fuzz/words.dict -artifact_prefix=$(FUZZ)/$$target- \
	        $(FUZZ)/corpus/$$target tests/fuzz/seeds/$$target || exit 1; \
	done

# Small limits put the refusals within the fuzzer's reach, and spare the sanitizer 50 MB of buffers a file.
$(FUZZ)/include/data/table/table.h: data/table/table.h
	$(call step,WRITE) sed -E -e 's/(RCAL_MAX_LINE_BYTES = )[^,}]*/\12048/' \
	    -e 's/(RCAL_MAX_(COLUMNS|LINES) = )[^,}]*/\1300/g' $< > $@

$(FUZZ)/obj/%.o: %.c | $(FUZZ)/include/data/table/table.h
	$(call step,CC) $(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

-include $(shell find $(FUZZ)/obj -name '*.d' 2>/dev/null)

$(FUZZ)/readers.a: $(patsubst %.c,$(FUZZ)/obj/%.o,$(call sources,model data diag) tests/fuzz/scratch.c)
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

$(FUZZ_TARGETS:%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/obj/tests/fuzz/%.o $(FUZZ)/readers.a
	$(call step,LINK) $(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@
