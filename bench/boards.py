"""Link C for an ATmega328P or a Cortex-M0, and run it under simavr or QEMU.

The source defines `int32_t job(int row)`. The firmware prints its result for each row.
"""

import functools
import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_SMALL = ["-Os", "-I.", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]

_AVR_MAIN = r"""
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <stdint.h>
int32_t job(int row);
static volatile uint16_t overflows;
ISR(TIMER1_OVF_vect) { overflows++; }
static void put(char c) { while (!(UCSR0A & 1 << UDRE0)); UDR0 = c; }
static void show(uint32_t n) {
    for (int8_t s = 28; s >= 0; s -= 4) put((n >> s & 15) + ((n >> s & 15) < 10 ? '0' : 'a' - 10));
}
int main(void) {
    UCSR0B = 1 << TXEN0, TIMSK1 = 1 << TOIE1;
    sei();
    for (int row = 0; row < N_ROWS; row++) {
        overflows = TCNT1 = 0, TCCR1B = 1;
        const int32_t result = job(row);
        cli();
        const uint16_t low = TCNT1;
        TCCR1B = 0;
        const uint16_t high = overflows + (TIFR1 & 1 << TOV1 && low < 1000);
        TIFR1 = 1 << TOV1;
        sei();
        put('='), show(result), put(' '), show((uint32_t)high << 16 | low), put('\n');
    }
    cli();
    sleep_enable();
    sleep_cpu();
}
"""
_ARM_MAIN = r"""
#include <stdint.h>
int32_t job(int row);
static void ask_host(int what, const void *argument) {
    register int r0 __asm__("r0") = what;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}
void reset(void) {
    for (int row = 0; row < N_ROWS; row++) {
        const uint32_t n = (uint32_t)job(row);
        char line[13];
        line[0] = '=', line[9] = ' ', line[10] = '0', line[11] = '\n', line[12] = 0;
        for (int i = 0; i < 8; i++) line[8 - i] = "0123456789abcdef"[n >> 4 * i & 15];
        ask_host(4, line);
    }
    ask_host(0x18, (const void *)0x20026);
}
__attribute__((section(".vectors"), used))
static void (*const vectors[])(void) = {(void (*)(void))0x20004000, reset};
"""
_ARM_MEMORY = """
MEMORY { FLASH : ORIGIN = 0, LENGTH = 256K  RAM : ORIGIN = 0x20000000, LENGTH = 16K }
ENTRY(reset)
SECTIONS { .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) *(.ARM.exidx*) } > FLASH
           .data : { *(.data*) } > RAM AT > FLASH  .bss : { *(.bss*) } > RAM }
"""
_NO_JOB = "#include <stdint.h>\nint32_t job(int row) { return row; }\n"


class Board(NamedTuple):
    name: str
    tools: str  # what its compiler's name starts with
    flags: list[str]
    main: str
    simulator: list[str]


AVR = Board(
    "ATmega328P",
    "avr-",
    ["-mmcu=atmega328p"],
    _AVR_MAIN,
    ["simavr", "-m", "atmega328p", "-f", "16000000"],
)
CORTEX_M0 = Board(
    "Cortex-M0",
    "arm-none-eabi-",
    ["-mcpu=cortex-m0", "-mthumb", "--specs=nano.specs", "-nostartfiles", "-Tmemory.ld"],
    _ARM_MAIN,
    ["qemu-system-arm", "-M", "microbit", "-display", "none", "-semihosting", "-kernel"],
)


class Size(NamedTuple):
    """Bytes that the job adds to an empty program, with the library code that it calls."""

    flash: int
    static_ram: int


def _run(folder: Path, *line: str) -> str:
    done = subprocess.run(
        line, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    if done.returncode:
        raise RuntimeError(f"{line[0]} failed: {done.stderr[-2000:]}")
    return done.stdout + done.stderr


def _link(board: Board, source: str, folder: Path, n_rows: int, flags: list[str]) -> Size:
    files = {"job.c": source, "main.c": board.main, "memory.ld": _ARM_MEMORY}
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    compiler = [f"{board.tools}gcc", *board.flags, *_SMALL]
    _run(folder, *compiler, *(flags or ["-std=gnu99"]), "-c", "job.c")
    _run(
        folder,
        *compiler,
        "-std=gnu99",
        f"-DN_ROWS={n_rows}",
        "main.c",
        "job.o",
        "-lm",
        "-o",
        "firmware",
    )
    text, data, bss = map(int, _run(folder, f"{board.tools}size", "firmware").split()[6:9])
    return Size(text + data, data + bss)


@functools.cache
def _empty(tools: str, flags: tuple[str, ...], main: str) -> Size:
    with tempfile.TemporaryDirectory() as folder:
        return _link(Board("", tools, list(flags), main, []), _NO_JOB, Path(folder), 1, [])


def link(
    board: Board, source: str, folder: Path, n_rows: int = 1, flags: Sequence[str] = ()
) -> Size:
    """Build the firmware. `flags` are for the source alone."""
    empty = _empty(board.tools, tuple(board.flags), board.main)
    full = _link(board, source, folder, n_rows, list(flags))
    return Size(full.flash - empty.flash, full.static_ram - empty.static_ram)


def simulate(board: Board, folder: Path) -> tuple[list[int], list[int]]:
    """Each row's result from the last firmware, and on AVR its cycles."""
    lines = re.findall(r"=([0-9a-f]{8}) ([0-9a-f]+)", _run(folder, *board.simulator, "firmware"))
    results = [int.from_bytes(bytes.fromhex(result), signed=True) for result, _ in lines]
    return results, [int(cycles, 16) for _, cycles in lines]


def predicting_job(name: str, c_type: str) -> str:
    """A job that only calls a header's `predict`, for its size."""
    call = f"{name}_predict((const {c_type} *)(uintptr_t)row)"
    body = f"union {{ __typeof__({call}) value; int32_t bits; }} result = {{{call}}};"
    return f'#include "{name}.h"\nint32_t job(int row) {{ {body} return result.bits; }}\n'
