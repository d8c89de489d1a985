# `make firmware`: the robot library and its example for a Cortex-M4F, run under qemu.
FIRMWARE = $(BUILD)/firmware
FIRMWARE_TOOLS ?= arm-none-eabi-
FIRMWARE_CFLAGS ?= -Os -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
FIRMWARE_CC = $(FIRMWARE_TOOLS)gcc -std=c11 -I. -fopenmp-simd -ffunction-sections -fdata-sections $(MATHS) \
              $(WARNINGS) $(FIRMWARE_CFLAGS)
BOARD = filter/example/board
firmware_objects = $(patsubst %.c,$(FIRMWARE)/obj/%.o,$(1))

.PHONY: firmware firmware-packages-named
firmware: $(FIRMWARE)/robot.elf
	@$(FIRMWARE_TOOLS)size --totals $(FIRMWARE)/librangecal-filter.a | awk 'END { print "The library has", $$1, "bytes of code." }'
	@$(FIRMWARE_TOOLS)size $< | awk 'END { print "With libm and printf the program has", $$1 + $$2, "bytes of flash." }'
	timeout 120 qemu-system-arm -machine mps2-an386 -display none -serial none -monitor none -semihosting -kernel $<

firmware-packages-named:
	@$(packages) name firmware

$(FIRMWARE)/obj/%.o: %.c .make/firmware.mk | firmware-packages-named
	$(call step,CC) $(FIRMWARE_CC) -MMD -MP -c $< -o $@

-include $(shell find $(FIRMWARE)/obj -name '*.d' 2>/dev/null)

$(FIRMWARE)/librangecal-filter.a: $(call firmware_objects,$(ROBOT))
	$(call step,AR) rm -f $@ && $(FIRMWARE_TOOLS)ar qcs $@ $^

$(FIRMWARE)/robot.elf: $(BOARD)/memory.ld $(call firmware_objects,filter/example/robot.c $(BOARD)/startup.c) \
                       $(FIRMWARE)/librangecal-filter.a
	$(call step,LINK) $(FIRMWARE_CC) -nostartfiles --specs=rdimon.specs -Wl,--gc-sections -T $^ -lm -o $@
