"""What restoring a worker costs, as a share of a fork, request and exit."""
