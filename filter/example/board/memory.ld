/* Arm's MPS2 AN386 as qemu models it, cut down to what a mid-range microcontroller has. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 256K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
ENTRY(on_reset)

SECTIONS {
    .text : { LONG(stack_top) KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    .data : { data_start = .; *(.data*) data_end = .; } > RAM AT > FLASH
    data_image = LOADADDR(.data);
    .bss (NOLOAD) : { *(.bss*) *(COMMON) bss_end = .; } > RAM

    /* Only printf uses the heap. */
    end = bss_end;
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
    stack_limit = stack_top - 16K;
    ASSERT(end + 4K <= stack_limit, "no room is left for the heap and the stack")
}
