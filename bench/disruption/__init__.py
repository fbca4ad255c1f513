"""Reloads, resizes and kills under load; bench/chaos and bench/soak run it."""
