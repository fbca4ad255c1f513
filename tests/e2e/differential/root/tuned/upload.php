<?php

require __DIR__ . '/../upload.php';
