/* Far less than the board has, so that the firmware is known to fit a small part. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 16K
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 8K
}

ENTRY(reset)

/* Outside every section, so that no loader or start-up code clears it. */
kept = ORIGIN(RAM) + LENGTH(RAM) - 8;
stack_top = kept;

SECTIONS
{
    .text : { KEEP(*(.vectors.core)) KEEP(*(.vectors.board)) *(.text*) *(.rodata*) . = ALIGN(4); } > FLASH
    .data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    .bss : ALIGN(4) { bss_start = .; *(.bss*) . = ALIGN(4); bss_end = .; } > RAM AT > RAM
    data_image = LOADADDR(.data);
}

ASSERT(stack_top - bss_end >= 1K, "no room for the stack")
