"""baresip as a softphone that dials at once, plays a recording and keeps what it hears."""

import subprocess

import numpy as np
import soundfile
import soxr

from tests.rig.boards import unused_port

_RATES = {"g711": 8000, "g722": 16000, "opus": 48000}


class Baresip:
    def __init__(self, folder, uri, speech, codec="g711", account=""):
        self._folder, self._uri, rate = folder / f"baresip{unused_port()}", uri, _RATES[codec]
        self._folder.mkdir()
        soundfile.write(self._folder / "speech.wav", soxr.resample(speech, 8000, rate), rate)
        modules = [f"module {name}.so" for name in (codec, "srtp", "aufile", "aubridge", "sndfile")]
        config = [
            *(
                f"sip_listen 127.0.0.1:{unused_port()}",
                "net_interface 127.0.0.1",
                "module_path /usr/lib/baresip/modules",
            ),
            *(
                f"audio_source aufile,{self._folder}/speech.wav",
                "audio_player aubridge,none",
                f"snd_path {self._folder}",
            ),
            *("audio_alert aubridge,none", "opus_stereo no", "opus_sprop_stereo no", "opus_complexity 0"),
            *(*modules, "module_app account.so", "module_app menu.so"),
        ]
        (self._folder / "config").write_text("\n".join([*config, ""]))
        (self._folder / "accounts").write_text(f'"Bea" <sip:5550177@127.0.0.1>;regint=0{account}\n')

    def __enter__(self):
        with (self._folder / "log").open("w") as log:
            command = ["stdbuf", "-o0", "baresip", "-f", self._folder, "-e", f"/dial {self._uri}"]
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(3)
        finally:
            self.process.kill()

    @property
    def log(self):
        return (self._folder / "log").read_text(errors="replace")

    def heard(self):
        """At 8 kHz, once it has exited."""
        samples, rate = soundfile.read(next(self._folder.glob("*dec.wav")), dtype="int16", always_2d=True)
        return soxr.resample(np.ascontiguousarray(samples[:, 0]), rate, 8000)
