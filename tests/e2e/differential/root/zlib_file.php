<?php

require __DIR__ . '/lib/support.php';

file_put_contents('compress.zlib://' . scratch('text.gz'), 'packed and unpacked');
readfile('compress.zlib://' . scratch('text.gz'));
