"""The warm-up's jobs. They must print nothing, write nothing and change no setting."""
