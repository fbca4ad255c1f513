// The parts of PHP that keep state which a warm-up touches.
#pragma once

#include "php/sapi/api.h"

extern "C" {
#include <main/php_open_temporary_file.h>

#include <ext/pcre/php_pcre.h>
#include <ext/random/php_random.h>
#include <ext/session/php_session.h>
#include <ext/standard/basic_functions.h>
#include <ext/standard/php_filestat.h>
}
