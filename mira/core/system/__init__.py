"""Files, text, the home folder and the shell."""
