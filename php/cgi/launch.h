// Q.webserver.cgi: what makes a php-cgi process behave like the PHP in this one.
#pragma once

#include "core/protocol/zygote_config.h"
#include "php/cgi/program.h"
#include "php/ini/private_files.h"
#include "php/request/request.h"

namespace velocity {

// Before the master is forked. By the time of a later zygote the ini files may have changed, and it
// may lack the right to read them. prepare_cgi_launch() reports a failure.
void keep_ini_for_cgi(const ZygoteConfig& config);

// Once PHP has started and the environment is final. Fails if the program is missing.
// `changes` are those that were made here since PHP read its ini files.
Result<> prepare_cgi_launch(const ZygoteConfig& config, const IniChanges& changes);

// Outside PHP's request startup and shutdown.
CgiLaunch describe_cgi_launch(const Request& request);

}  // namespace velocity
