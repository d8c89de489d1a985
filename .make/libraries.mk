# The three libraries, each static and shared. docs/libraries.md says which to link.
LIBRARY_FOLDERS = model sampler diag data filter plots calib
LIBRARY := $(filter-out calib/cli/% filter/example/%,$(call sources,$(LIBRARY_FOLDERS)))
ROBOT := $(filter-out filter/replay/% filter/smooth/% filter/study/%,$(filter model/% filter/%,$(LIBRARY)))
READER := data/calibration/read.c

LIBRARY_NAMES = rangecal-filter rangecal-reader rangecal
# Before 1.0, a minor release may change the binary interface.
ABI = $(basename $(VERSION))

.PHONY: libraries
libraries: $(foreach name,$(LIBRARY_NAMES),$(BUILD)/lib$(name).a $(BUILD)/lib$(name).so)

$(BUILD)/librangecal-filter.a $(BUILD)/librangecal-filter.so: $(call objects,$(ROBOT))
$(BUILD)/librangecal-reader.a $(BUILD)/librangecal-reader.so: $(call objects,$(READER))
$(BUILD)/librangecal.a $(BUILD)/librangecal.so: $(call objects,$(LIBRARY))

$(BUILD)/librangecal-reader.so: $(BUILD)/librangecal-filter.so
$(BUILD)/librangecal-reader.so: private NEEDS = -ljansson
$(BUILD)/librangecal.so: private NEEDS = -fopenmp $(SHARED_NUMERICS) -lcsv -ljansson

# `q`, since objects of different folders may share a name.
$(BUILD)/lib%.a:
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

# --no-undefined proves that a library needs nothing but what it names here.
$(BUILD)/lib%.so:
	$(call step,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F).$(ABI) -Wl,--no-undefined \
	    -Wl,--version-script,.make/exports.map $^ $(NEEDS) -lm -o $@ && ln -sf $(@F) $@.$(ABI)
