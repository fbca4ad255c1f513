<?php

// The framework's own configuration supplies every other setting, from .env.
return ['cookie' => 'guestbook_session', 'serialization' => 'json'];
