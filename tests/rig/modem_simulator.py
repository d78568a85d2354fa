"""A V.253 voice modem on a pseudo-terminal, with a caller behind it. It shares no code with the driver.

    with ModemSimulator(tmp_path, maker="usr", echo=0.3) as modem:      # the source is modem.source
        modem.ready.wait(); modem.call(number="5551234"); modem.off_hook.wait()
        modem.say(samples); modem.press("5"); modem.hang_up(); modem.on_hook.wait()

The quirks are what users of real modems have reported:
    "slow_to_pick_up"   says OK to the first off-hook command, and rings on
    "deaf_to_stop"      misses the first code that should end a stream
    "half_duplex"       refuses AT+VTR
    "left_streaming"    is in the middle of a call when the port is opened
    "needs_patch"       gives no caller ID until it gets AT!4886=00
    "no_caller_id"      refuses every command for it
    "line_in_use"       refuses to go off hook, as somebody has just lifted a phone
Setting `wedged` makes it fall silent altogether.
"""

import io
import os
import pty
import select
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

_CODECS = {
    "conexant": {0: "SIGNED PCM", 1: "UNSIGNED PCM", 129: "IMA ADPCM", 131: "Mu-Law", 132: "A-Law", 133: "14 bit PCM"},
    "usr": {128: "8-BIT LINEAR", 129: "16-BIT LINEAR", 130: "8-BIT ALAW", 131: "8-BIT ULAW", 132: "IMA ADPCM"},
    "standard": {0: "SIGNED PCM", 1: "UNSIGNED PCM", 4: "G.711U", 5: "G.711A"},
    "plain": {128: "8-BIT LINEAR", 131: "IMA ADPCM"},
}
_SUBTYPES = {"Mu-Law": "ULAW", "8-BIT ULAW": "ULAW", "G.711U": "ULAW", "8-BIT LINEAR": "PCM_U8"}
_ACCEPTED = ("AT", "ATE0V1", "ATS0=0", "AT&D2", "AT+GCI", "AT+VSD", "AT+VIT", "AT+VGR")


class ModemSimulator:
    """`echo` is the share of what the box plays that comes back; `speed` runs its clock faster than a real one."""

    def __init__(self, directory, maker="conexant", quirks=(), echo=0.0, speed=1):
        self.port = Path(directory) / "modem"
        self.source = f"modem:{self.port}"
        self.commands = []
        self.wedged = False
        self.ready, self.off_hook, self.on_hook = threading.Event(), threading.Event(), threading.Event()
        self._maker = maker
        self._codecs, self._quirks, self._echo, self._speed = _CODECS[maker], set(quirks), echo, speed
        self._lock = threading.RLock()
        self._said = self._echoing = np.zeros(0)
        self._played = bytearray()

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug_in(self):
        self._master, self._slave = pty.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port.symlink_to(os.ttyname(self._slave))
        self._reset()
        self._typed, self._shielded, self._subtype = b"", False, "ULAW"
        if "left_streaming" in self._quirks:
            self._set_hook(off=True)
            self._start_stream("VTR")
        self._plugged = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def unplug(self):
        self._plugged = False
        self._thread.join()
        self.port.unlink()
        os.close(self._master)
        os.close(self._slave)

    @property
    def heard(self):
        """All that the box has sent to the caller, with the silence between prompts."""
        return self._decode(bytes(self._played))

    def send(self, data):
        with self._lock, suppress(BlockingIOError):
            if not self.wedged:
                os.write(self._master, data)

    def ring(self):
        self.send(b"\r\nRING\r\n")

    def identify(self, number, name=None):
        if self._gives_id and "needs_patch" not in self._quirks:
            fields = ["DATE = 0104", "TIME = 1200", f"NMBR = {number}", *([f"NAME = {name}"] if name else [])]
            self.send(("\r\n" + "\r\n".join(fields) + "\r\n").encode())

    def call(self, number="5551234", name="A CALLER", rings=2):
        self.ring()
        self.identify(number, name)
        for _ in range(rings - 1):
            self.ring()

    def say(self, samples):
        """Queues what the caller says; it goes out at the pace of the line."""
        with self._lock:
            self._said = np.concatenate([self._said, samples])

    def press(self, keys):
        for key in keys:
            self.send(b"\x10/" + (b"\x10" + key.encode()) * 3 + b"\x10~")

    def hang_up(self):
        self.send(b"\x10b")

    def lift_another_phone(self):
        """A Conexant says so only if bit 1 of -STE is set."""
        if self._maker != "conexant":
            self.send(b"\x10H")
        elif self._extensions & 2:
            self.send(b"\x10P")

    def _reset(self):
        self._extensions = 0
        self._echoes_commands, self._gives_id, self._voice, self._stream = True, False, False, None
        self.ready.clear()
        self._set_hook(off=False)

    def _set_hook(self, off):
        (self.on_hook if off else self.off_hook).clear()
        (self.off_hook if off else self.on_hook).set()

    def _run(self):
        while self._plugged:
            readable, _, _ = select.select([self._master], [], [], 0.01)
            with self._lock:
                with suppress(BlockingIOError):
                    for byte in os.read(self._master, 4096) if readable else b"":
                        if not self.wedged:
                            (self._stream_byte if self._stream else self._command_byte)(bytes([byte]))
                if self._stream in ("VRX", "VTR"):
                    self._send_audio()

    def _send_audio(self):
        count = min(800, int((time.monotonic() - self._clock) * 8000 * self._speed))
        if count >= 80:
            self._clock += count / 8000 / self._speed
            played, self._echoed = self._played[self._echoed :], len(self._played)
            self._echoing = np.concatenate([self._echoing, self._echo * self._decode(bytes(played))])
            line = sum(np.pad(part[:count], (0, count - len(part[:count]))) for part in (self._said, self._echoing))
            self._said, self._echoing = self._said[count:], self._echoing[count:]
            coded = io.BytesIO()
            soundfile.write(coded, line.clip(-32768, 32767).astype(np.int16), 8000, self._subtype, format="RAW")
            self.send(
                coded.getvalue()
                .replace(b"\x10\x10", b"\0DLE2")
                .replace(b"\x10", b"\x10\x10")
                .replace(b"\0DLE2", b"\x10\x1a")
            )

    def _decode(self, data):
        options = {"samplerate": 8000, "channels": 1, "format": "RAW", "subtype": self._subtype}
        return soundfile.read(io.BytesIO(data), dtype="int16", **options)[0] if data else np.zeros(0, np.int16)

    def _start_stream(self, kind):
        self._stream, self._clock, self._echoed = kind, time.monotonic(), len(self._played)

    def _stream_byte(self, byte):
        was_shielded, self._shielded = self._shielded, byte == b"\x10" and not self._shielded
        if was_shielded and byte == {"VRX": b"!", "VTR": b"^", "VTX": b"\x03"}[self._stream]:
            if "deaf_to_stop" in self._quirks:
                self._quirks.remove("deaf_to_stop")
                return
            self.send((b"" if self._stream == "VTX" else b"\x10\x03") + b"\r\nOK\r\n")
            self._stream = None
        elif self._stream != "VRX" and was_shielded == (byte == b"\x10"):
            self._played += byte

    def _command_byte(self, byte):
        if self._echoes_commands:
            self.send(byte)
        if byte != b"\r":
            self._typed += byte
            return
        typed, self._typed = self._typed, b""
        if b"AT" in typed:
            self.commands.append(command := typed[typed.index(b"AT") :].decode("latin-1"))
            self.send(f"\r\n{self._obey(command)}\r\n".encode())
            if command == "AT+VCID=1":
                self.ready.set()

    def _obey(self, command):
        name, _, value = command.partition("=")
        if command == "ATZ":
            self._reset()
        elif command in ("ATH", "AT+VLS=0"):
            self._set_hook(off=False)
        elif name == "AT+FCLASS":
            if ";" in value:
                return self._obey("AT" + value.partition(";")[2])
            self._voice = value == "8"
        elif name == "AT+VCID" and "no_caller_id" not in self._quirks:
            self._gives_id = value == "1"
        elif name == "AT-STE" and self._maker == "conexant":
            self._extensions = int(value)
        elif command == "AT!4886=00":
            self._quirks.discard("needs_patch")
        elif command in _ACCEPTED or name in _ACCEPTED:
            self._echoes_commands &= command != "ATE0V1"
        else:
            return self._obey_voice(command, name, value) if self._voice else "ERROR"
        return "OK"

    def _obey_voice(self, command, name, value):
        if command == "AT+VSM=?":
            return "".join(f'{code},"{codec}",8,0,8000,0,0\r\n' for code, codec in self._codecs.items()) + "\r\nOK"
        if name == "AT+VSM" and (subtype := _SUBTYPES.get(self._codecs.get(int(value.split(",")[0])))):
            self._subtype = subtype
            return "OK"
        if command == "AT+VLS=1":
            if "line_in_use" in self._quirks:
                self._quirks.remove("line_in_use")
                return "LINE IN USE"
            if "slow_to_pick_up" in self._quirks:
                self._quirks.remove("slow_to_pick_up")
                return "RING\r\n\r\nOK"
            self.ready.clear()
            self._set_hook(off=True)
            return "OK"
        streams = ("AT+VRX", "AT+VTX") + (() if "half_duplex" in self._quirks else ("AT+VTR",))
        if command in streams and self.off_hook.is_set():
            self._start_stream(command[3:])
            return "CONNECT"
        return "ERROR"
