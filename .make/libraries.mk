# The three libraries, each static and shared. docs/libraries.md says which to link.
LIBRARY_FOLDERS = model sampler diag data filter plots calib
LIBRARY := $(filter-out calib/cli/% filter/example/%,$(call sources,$(LIBRARY_FOLDERS)))
ROBOT := $(filter-out model/numeric/draws% filter/replay/% filter/smooth/% filter/study/%,$(filter model/% filter/%,$(LIBRARY)))
READER := data/calibration/read.c model/numeric/draws.c

LIBRARY_NAMES = rangecal-filter rangecal-reader rangecal
# Before 1.0, a minor release may change the binary interface.
ABI = $(basename $(VERSION))

# The public interface is these headers and whatever they include. Nothing else is installed or exported.
ROBOT_HEADERS = filter/filter.h filter/policy.h
ENTRY_HEADERS = $(ROBOT_HEADERS) filter/replay/replay.h data/calibration_file.h data/run_file.h \
                calib/calibrate.h sampler/sample.h diag/diagnosis.h diag/loo.h diag/compare.h plots/page.h
PUBLIC_HEADERS = $(sort $(filter %.h,$(shell $(CC) -I. -MM -MG -x c $(ENTRY_HEADERS) 2>/dev/null)))

.PHONY: libraries
libraries: $(foreach name,$(LIBRARY_NAMES),$(BUILD)/lib$(name).a $(BUILD)/lib$(name).so)

$(BUILD)/librangecal-filter.a $(BUILD)/librangecal-filter.so: $(call objects,$(ROBOT))
$(BUILD)/librangecal-reader.a $(BUILD)/librangecal-reader.so: $(call objects,$(READER))
$(BUILD)/librangecal.a $(BUILD)/librangecal.so: $(call objects,$(LIBRARY))

# The reader takes its own copy of what the robot's library hides.
$(BUILD)/librangecal-reader.so: $(BUILD)/librangecal-filter.so $(BUILD)/librangecal-filter.a
$(BUILD)/librangecal-reader.so: private NEEDS = -Wl,--exclude-libs,ALL -ljansson
$(BUILD)/librangecal.so: private NEEDS = -fopenmp $(SHARED_NUMERICS) -lcsv -ljansson

# `q`, since objects of different folders may share a name.
$(BUILD)/lib%.a:
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

# Every function and array that a library's headers name. As patterns, those that it lacks upset no linker.
.PRECIOUS: $(BUILD)/lib%.map
OPENING := [[(]
$(BUILD)/lib%.map: $(PUBLIC_HEADERS) .make/libraries.mk
	$(call step,WRITE) { echo '{ global:'; $(CC) $(LANGUAGE) -E -P -x c \
	    $(if $(filter %-filter,$*),$(ROBOT_HEADERS),$(ENTRY_HEADERS)) | \
	    grep -oE '\<rcal_\w+$(OPENING)' | sort -u | sed 's/^r\(.*\).$$/[r]\1;/'; echo 'local: *; };'; } > $@

# --no-undefined proves that a library needs nothing but what it names here.
$(BUILD)/lib%.so: $(BUILD)/lib%.map
	$(call step,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F).$(ABI) -Wl,--no-undefined \
	    -Wl,--version-script,$^ $(NEEDS) -lm -o $@ && ln -sf $(@F) $@.$(ABI)
