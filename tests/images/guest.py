"""A card in an emulated box. The image is unchanged: the kernel is told to open a root shell on a second port."""

import shlex
import subprocess
from pathlib import Path

from tests.rig.terminal import Terminal
from tests.rig.waiting import wait_until

PATIENCE_SECONDS = 600
BOOT_PARTITION = "@@4M"
MACHINES = {
    "amd64": ("qemu-system-x86_64 -M q35 -cpu max -vga none -serial chardev:cable -serial chardev:shell", "ttyS1"),
    "arm64": (
        "qemu-system-aarch64 -M virt -cpu cortex-a53 -serial chardev:cable"
        " -device virtio-serial -device virtconsole,chardev=shell",
        "hvc0",
    ),
}
DEVICES = "-m 512 -drive file=card.img,format=raw,if=virtio -device i6300esb"
# A hub joins the box to these. By default its network has DHCP, and no way out.
ROUTER = "user,restrict=on"
# The guest's clock counts instructions, so that it keeps up with a sound card however slow the emulation is.
EVERY_MACHINE = "-accel tcg -icount shift=0 -display none -monitor none -no-reboot -kernel vmlinuz -initrd initrd.img"


class Guest:
    def __init__(self, card, folder, network=(ROUTER,)):
        self.folder, self._network = folder, network
        self.architecture = Path(card).stem.rpartition("_")[2]
        self.card = folder / "card.img"
        self.cable = Terminal(folder / "cable", PATIENCE_SECONDS)
        self._shell = Terminal(folder / "shell", PATIENCE_SECONDS)
        self.process = None
        subprocess.run(["cp", "--sparse=always", card, self.card], check=True)

    def __enter__(self):
        self.cable.plug()
        self._shell.plug()
        return self

    def __exit__(self, *_):
        if self.process:
            self.cut_power()
        for terminal in (self.cable, self._shell):
            terminal.unplug()
            Path(f"{terminal.path}.log").write_bytes(terminal.received)

    def put(self, name, data):
        """Onto the boot partition, while the box is off."""
        self._mtools("mcopy", "-o", "-", f"::{name}", input=data)

    def get(self, name):
        return self._mtools("mcopy", f"::{name}", "-")

    def power_on(self):
        machine, shell_port = MACHINES[self.architecture]
        hub = "-netdev hubport,id=wire,hubid=0 -device virtio-net,netdev=wire,romfile="
        for number, peer in enumerate(self._network):
            hub += f" -netdev '{peer},id=peer{number}' -netdev hubport,id=port{number},hubid=0,netdev=peer{number}"
        self.start(f"{machine} {DEVICES} {hub}", f"systemd.debug_shell={shell_port}")
        self._shell.expect("# ")
        self.until("systemctl is-system-running --wait | grep -E 'running|degraded'")

    def start(self, machine, kernel_options):
        for name in ("vmlinuz", "initrd.img"):
            (self.folder / name).write_bytes(self.get(name))
        line = f"{self.get('cmdline.txt').decode().strip()} cryptomgr.notests {kernel_options}"
        command = [*shlex.split(f"{machine} {EVERY_MACHINE}"), "-append", line]
        for name, terminal in (("cable", self.cable), ("shell", self._shell)):
            command += ["-chardev", f"serial,id={name},path={terminal.path}"]
        self.process = subprocess.Popen(command, cwd=self.folder)

    def cut_power(self):
        self.process.kill()
        self.process.wait()

    def run(self, command):
        """As root. Returns what it prints, and fails if it does."""
        self._shell.type(f"echo '<'begin; ({command}) 2>&1 </dev/null | cat; echo \"<\"end ${{PIPESTATUS[0]}}\n")
        self._shell.expect("<begin\r\n")
        printed = self._shell.expect("<end ").removesuffix("<end ").replace("\r\n", "\n").strip()
        assert self._shell.expect("# ").split()[0] == "0", printed
        return printed

    def until(self, command):
        return self.run(f"for try in $(seq 90); do {command} && exit; sleep 1; done; false")

    def run_on_boot_partition(self, command):
        return self.run(
            f"mount LABEL=TIPRING /boot/firmware && (cd /boot/firmware && {command}) && umount /boot/firmware"
        )

    def play(self, name):
        """A file of samples in /run, into the loopback card."""
        self.until("systemctl show -P StatusText tipring | grep '^1 of 1 lines listening'")
        self.run(f"aplay -q -D plughw:0,1 -f S16_LE -r 8000 --buffer-size 6400 /run/{name}")

    def events(self, event_type, **fields):
        found = {event["id"]: event for event in self.cable.events(event_type) if fields.items() <= event.items()}
        return list(found.values())

    def wait_for(self, event_type, count=1, **fields):
        wait_until(lambda: len(self.events(event_type, **fields)) >= count, PATIENCE_SECONDS, pause=0.2)
        return self.events(event_type, **fields)

    def open_console(self):
        self.cable.type("\r")
        self.cable.expect("tipring> ")

    def close_console(self):
        self.cable.type("exit\r")
        self.cable.expect("Console closed")

    def _mtools(self, program, *arguments, **options):
        command = [program, "-i", f"{self.card}{BOOT_PARTITION}", *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout
