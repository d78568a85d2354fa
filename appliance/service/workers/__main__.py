"""Started by the control process, with their socket as its standard input."""

import gc
import resource
import signal
import socket
import sys

from appliance.errors import UserError
from appliance.service import heap

_SWITCH_SECONDS = 0.0005  # the longest that the frame thread waits for another to give up the interpreter lock


def main() -> None:
    gc.disable()  # the frame loop collects when it has time, and the imports are a tenth faster without
    from appliance.service.workers.frame_loop import FrameLoop
    from appliance.service.workers.link import ControlLink
    from appliance.service.workers.realtime import ask_for_realtime

    gc.freeze()
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]  # each call and each recording takes one
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    sys.setswitchinterval(_SWITCH_SECONDS)
    link = ControlLink(socket.socket(fileno=sys.stdin.fileno()))
    if first := link.first_order():
        heap.give_back_unused()  # before the memory is locked
        loop = FrameLoop(link, first, ask_for_realtime(first.order.realtime))
        signal.signal(signal.SIGTERM, lambda *_: setattr(loop, "stop_asked", True))
        link.start()
        loop.run()


try:
    main()
except UserError as error:
    sys.exit(f"tipring: {error}")
