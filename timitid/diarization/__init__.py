"""Who speaks when in a recording, and which recordings share a voice."""
