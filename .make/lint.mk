# make lint and make format. clang-tidy runs a file at a time, so that -j spreads it over the cores.
FILES ?= $(sort $(shell find $(LIBRARY_FOLDERS) tests -name '*.[ch]'))
TIDY_JOBS := $(addprefix tidy/,$(filter %.c,$(strip $(FILES))))
CPPCHECKED := $(filter-out tests/%,$(filter %.c,$(strip $(FILES))))

.PHONY: lint format check-format cppcheck $(TIDY_JOBS)

lint: check-format cppcheck $(TIDY_JOBS)

format:
	@clang-format -i $(strip $(FILES))

check-format:
	@clang-format --dry-run --Werror $(strip $(FILES))

cppcheck:
	@test -z '$(CPPCHECKED)' || cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability \
	    --inline-suppr --std=c11 -I. -D_GNU_SOURCE $(CPPCHECKED)

# -fno-caret-diagnostics silences the count of warnings in system headers. With its default budget of 225,000
# nodes a function, the path analyser would take four times as long as everything else.
ANALYSER = -Xclang -analyzer-config -Xclang max-nodes=30000
$(TIDY_JOBS): tidy/%:
	@clang-tidy --quiet $* -- $(LANGUAGE) -fopenmp -fno-caret-diagnostics $(ANALYSER) \
	    -DTEST_BUILD_FOLDER='"$(BUILD)"'
