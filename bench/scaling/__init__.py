"""Measures pools of thousands of workers. bench/scale runs it."""
