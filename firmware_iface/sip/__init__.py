"""SIP: what its messages say of a call, the calls' audio, and the `sip:` and `siprec:` sources."""
