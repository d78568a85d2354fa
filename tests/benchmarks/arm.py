"""Estimates for Raspberry Pis, with no Pi: `python -m tests.benchmarks.arm [--loops]`. Needs Debian's llvm-19.

qemu counts how often each block of instructions runs for one chunk, and llvm-mca says what each block costs on a model
of the core. docs/measurements.md explains the assumptions.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.rig.c_programs import ARM_COMPILER, build

CHUNK_SECONDS, CHUNK_MEGABYTES, STATE_MEGABYTES = 0.24, 8.0, 0.4
LARGEST_STEP_SHARE = 384 * 1536 / 8.0e6
USABLE = 0.8  # of a core
# Measured here, for each line and second: the worker's Python, the search and the signal detectors; and resampling.
OTHER_MS, RESAMPLING_MS = 1.0, 0.6


class Board(NamedTuple):
    name: str
    emulated: str
    modelled: str
    gigahertz: float
    gigabytes_a_second: float  # assumed, for one core
    slower_at_python: float  # assumed, than the machine that was measured


BOARDS = [
    Board("Pi 3", "cortex-a53", "cortex-a53", 1.2, 1.5, 25),
    Board("Pi 4", "cortex-a72", "cortex-a72", 1.5, 3.5, 10),
    Board("Pi 5", "cortex-a76", "neoverse-n1", 2.4, 9.0, 4),
]


def block_counts(program, processor, chunks):
    command = ["qemu-aarch64", "-cpu", processor, "-d", "exec,nochain", program, str(chunks)]
    trace = subprocess.run(command, capture_output=True, check=True).stderr
    return Counter(int(address, 16) for address in re.findall(rb"\[\w+/(\w+)/", trace))


def block_at(listing, address):
    """qemu ends a block at a branch, and at the end of a page."""
    block = []
    while True:
        block.append(re.sub(r"\s+[0-9a-f]+ <.*", " .", listing[address]).partition("//")[0])
        address += 4
        if re.match(r"(b|bl|br|blr|ret|b\.\w+|[ct]bn?z|svc)\b", block[-1]) or address % 4096 == 0:
            return block


def cycles(blocks, core):
    """Of each block when it runs over and over. A call is left out, as llvm-mca charges 100 cycles for one."""
    regions = ("\n".join(line for line in block if not line.startswith("bl")) for block in blocks)
    text = "".join(f"# LLVM-MCA-BEGIN\n{region or 'nop'}\n# LLVM-MCA-END\n" for region in regions)
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=50", "-all-views=0", "-summary-view"]
    report = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    return [int(total) / 50 for total in re.findall(r"Total Cycles: +(\d+)", report)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("arm_chunks.c")
        program = build(source, Path(folder) / "chunks", "-static", compiler=ARM_COMPILER)
        dump = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", program], text=True)
        listing = {int(at, 16): text for at, text in re.findall(r"^ +(\w+):\t(.*)", dump, re.MULTILINE)}
        for board in BOARDS:
            counts = block_counts(program, board.emulated, 1) - block_counts(program, board.emulated, 0)
            blocks = [block_at(listing, address) for address in counts]
            runs = list(zip(blocks, cycles(blocks, board.modelled), counts.values(), strict=True))
            instructions = sum(len(block) * count for block, _, count in runs)
            compute_ms = sum(cost * count for _, cost, count in runs) / board.gigahertz / 1e6
            alone_ms = compute_ms + (CHUNK_MEGABYTES + STATE_MEGABYTES) / board.gigabytes_a_second
            line_ms = alone_ms / CHUNK_SECONDS + (OTHER_MS + RESAMPLING_MS) * board.slower_at_python
            print(
                f"{board.name}: a chunk is {instructions / 1e6:.1f}M instructions and {alone_ms:.1f} ms, "
                f"its largest step {alone_ms * LARGEST_STEP_SHARE:.1f} ms; {int(1000 * USABLE / line_ms)} lines a core"
            )
            for block, cost, count in sorted(runs, key=lambda run: -run[1] * run[2])[:4] if sys.argv[1:] else ():
                print(f"  {len(block)} instructions, {cost:.1f} cycles, {count} times:", "; ".join(block))


if __name__ == "__main__":
    main()
