"""Programs that people really use, each aimed at a server of its own on loopback."""
