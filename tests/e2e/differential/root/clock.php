<?php

require __DIR__ . '/lib/support.php';

reply(['whole' => $_SERVER['REQUEST_TIME'], 'float' => $_SERVER['REQUEST_TIME_FLOAT']]);
