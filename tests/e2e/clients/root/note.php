<?php

$path = __DIR__ . '/../scratch/' . basename($_GET['name']);
copy('php://input', "$path.part");
rename("$path.part", $path);
