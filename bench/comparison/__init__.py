"""Measures Velocity beside nginx plus php-fpm. bench/compare runs it."""
