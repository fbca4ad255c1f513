<?php

readfile('php://filter/read=zlib.inflate/resource=php://input');
