<?php

file_put_contents('php://stdout', "to stdout\n");
file_put_contents('php://stderr', "to stderr\n");
