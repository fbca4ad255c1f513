#include "php/overrides/own_time_limit.h"

#include <algorithm>

#include "php/request/request.h"
#include "php/zend/ini_entries.h"

namespace velocity {
namespace {

// Set once, in the zygote.
const zend_ini_entry* max_execution_time = nullptr;
decltype(zend_ini_entry::on_modify) php_on_time_limit_change = nullptr;

void publish_time_limit(Response& response, const zend_string* value, Time set_at) {
  if (value == nullptr || response.is_disowned()) return;
  using Span = decltype(OwnTimeLimit::span);
  // To PHP, a negative limit is none too.
  const auto seconds = std::clamp<zend_long>(ZEND_ATOL(ZSTR_VAL(value)), 0, Span::max().count());
  response.ring().publish(OwnTimeLimit{Span{seconds}, set_at});
}

ZEND_INI_MH(on_time_limit_change) {
  const int result = php_on_time_limit_change(entry, new_value, mh_arg1, mh_arg2, mh_arg3, stage);
  Request* request = current_request();
  if (result == SUCCESS && stage == ZEND_INI_STAGE_RUNTIME && request != nullptr) {
    publish_time_limit(request->response, new_value, Clock::now());
  }
  return result;
}

}  // namespace

void watch_own_time_limit() {
  zend_ini_entry* entry = find_ini_entry("max_execution_time");
  php_on_time_limit_change = std::exchange(entry->on_modify, on_time_limit_change);
  max_execution_time = entry;
}

void publish_own_time_limit(Response& response) {
  publish_time_limit(response, max_execution_time->value, Time{});
}

}  // namespace velocity
