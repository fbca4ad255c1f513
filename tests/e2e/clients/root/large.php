<?php

readfile(__DIR__ . '/large.bin');
