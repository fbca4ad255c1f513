"""Measures latency at a fixed rate of requests. bench/latency runs it."""
