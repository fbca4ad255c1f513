<?php

require __DIR__ . '/lib/support.php';

reply(ini_get_all(details: false));
