<?php

echo json_encode(get_cfg_var('user_agent'));
