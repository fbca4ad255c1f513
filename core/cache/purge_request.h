// PURGE, BAN and their kin, as the clients that were written for Varnish and Symfony's HttpCache
// send them. Of a regular expression only the literal parts count, so that no page has to be
// scanned. Where those do not tell enough, it purges more than was asked, and never less.
#pragma once

#include "core/base/result.h"
#include "core/http/request.h"
#include "core/purge/purge.h"

namespace velocity::cache {

bool is_purge_method(std::string_view method);

// For such a method. All that it returns are valid.
Result<Purges> read_purge_request(const RequestHead& request);

}  // namespace velocity::cache
