<?php

// For a project whose framework is unknown, or that has none.

namespace Velocity\Warmup;

return new class (find_project('composer.json', 'Composer project')) extends Boot {
};
