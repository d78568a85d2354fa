"""Makes a list from transcripts of wanted and unwanted calls."""
