"""Reloads and kills under load; bench/chaos runs it."""
