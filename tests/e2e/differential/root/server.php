<?php

require __DIR__ . '/lib/support.php';

reply($_SERVER);
