<?php

// Runs before each ready warm-up. What a library sets up on first use would otherwise be set up
// again by every request.

date('r');
