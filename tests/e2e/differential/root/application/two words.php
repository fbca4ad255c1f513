<?php

require __DIR__ . '/../lib/support.php';

reply_with_route();
