# test_allocation.c counts the library's calls of these. qsort is among them because glibc's allocates.
ALLOCATORS = malloc calloc realloc aligned_alloc qsort
$(BUILD)/tests/filter: private override LDFLAGS += $(ALLOCATORS:%=-Wl,--wrap=%)

# The example takes all of the robot library, with libm alone.
$(BUILD)/robot-example: $(BUILD)/obj/filter/example/robot.o $(BUILD)/librangecal-filter.a
	$(call step,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $< -Wl,--whole-archive $(BUILD)/librangecal-filter.a \
	    -Wl,--no-whole-archive -lm -o $@

$(BUILD)/tests/cli: | $(BUILD)/robot-example
