/* Starts a program on a bare Cortex-M4F. Its output and exit status reach the host by semihosting. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From memory.ld. */
extern char data_start[], data_end[], data_image[], bss_end[];
extern uint32_t stack_limit[], stack_top[];

void initialise_monitor_handles(void);
int main(void);
void on_reset(void);

static const uint32_t unused_stack = 0xa5a5a5a5;

static size_t bytes_between(const void *start, const void *end) {
    return (uintptr_t)end - (uintptr_t)start;
}

static void on_fault(void) {
    _Exit(EXIT_FAILURE);
}

void on_reset(void) {
    *(volatile uint32_t *)0xe000ed88 |= 0xfU << 20; /* CPACR: switches the floating-point unit on */
    __asm__ volatile("dsb; isb");
    memcpy(data_start, data_image, bytes_between(data_start, data_end));
    memset(data_end, 0, bytes_between(data_end, bss_end));
    for (volatile uint32_t *word = stack_limit; (uintptr_t)word + 256 < (uintptr_t)stack_top; word++)
        *word = unused_stack;
    initialise_monitor_handles();
    const int status = main();
    const uint32_t *deepest = stack_limit;
    while (*deepest == unused_stack)
        deepest++;
    printf("The stack reached %lu bytes.\n", (unsigned long)bytes_between(deepest, stack_top));
    fflush(stdout);
    _Exit(deepest > stack_limit ? status : EXIT_FAILURE);
}

/* Reset, NMI and HardFault. The linker puts the first stack pointer before them. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {on_reset, on_fault,
                                                                                   on_fault};
