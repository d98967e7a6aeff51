"""One fixed model on new patients: its scores, whether its claim is shown, and its curves."""
