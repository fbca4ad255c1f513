"""Real applications, unmodified, used as their visitors use them."""
