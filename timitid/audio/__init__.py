"""One recording as samples: decoding it, examining it, degrading it, synthesising it."""
