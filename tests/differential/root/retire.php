<?php

Q_WebServer_Pool::retireAfterResponse('the test asked for it');
echo getmypid();
