<?php

require __DIR__ . '/lib/support.php';

reply(array_fill_keys(get_loaded_extensions(), true));
