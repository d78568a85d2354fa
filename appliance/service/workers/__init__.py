"""Line workers: processes that read their boards every 10 ms, call the decoder, and hand over what they found.

`supervisor`, `launcher`, `process` and `line` run in the control process, and the rest in a worker. Nothing on a
worker's frame thread logs, touches the disk or waits for the control process.
"""
