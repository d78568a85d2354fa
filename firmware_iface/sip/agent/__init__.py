"""The SIP agent: a process for each `sip:` or `siprec:` line, which does its signalling. It never touches audio."""
