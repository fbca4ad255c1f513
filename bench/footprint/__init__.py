"""Measures a worker's memory beside a php-fpm child's. bench/memory runs it."""
