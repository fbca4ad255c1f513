#include "php/warmup/state/visitor_state.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "php/zend/extension_api.h"

namespace velocity {
namespace {

// The name of the first header that is chosen, or nothing.
std::string_view find_header(bool (*is_chosen)(std::string_view name)) {
  for (const zend_llist_element* at = SG(sapi_headers).headers.head; at != nullptr; at = at->next) {
    const auto& header = *reinterpret_cast<const sapi_header_struct*>(at->data);
    std::string_view line{header.header, header.header_len};
    if (const std::string_view name = take_until(line, ':'); is_chosen(name)) return name;
  }
  return "";
}

bool is_cookie(std::string_view name) { return equals_ignoring_case(name, "Set-Cookie"); }

bool is_set_by_script(std::string_view name) { return name != "X-Powered-By"; }

// Its save handler stays, for the sessions that requests start.
void forget_session() {
  php_session_flush(0);
  zend_string_release(std::exchange(PS(id), nullptr));
  zval_ptr_dtor(&PS(http_session_vars));
  ZVAL_UNDEF(&PS(http_session_vars));
  zend_hash_str_del(&EG(symbol_table), ZEND_STRL("_SESSION"));
  php_url_scanner_reset_session_vars();  // With session.use_trans_sid, links would carry its id.
}

void warn_of_generators() {
  for (const zend_object* object : live_objects()) {
    const std::string_view name = view_of(object->ce->name);
    if (name.starts_with("Random\\Engine\\") && name != "Random\\Engine\\Secure") {
      return log::warning("the warm-up left a {}, which gives every request the same numbers",
                          name);
    }
  }
}

}  // namespace

void drop_visitor_state() {
  if (PS(id) != nullptr || !find_header(is_cookie).empty()) {
    log::warning(
        "the warm-up {}: what it made for that visitor, such as a token, would be every visitor's",
        PS(id) != nullptr ? "started a session" : "set a cookie");
  } else if (const std::string_view header = find_header(is_set_by_script); !header.empty()) {
    log::warning("the warm-up set the header {}, which no response gets", header);
  }
  if (PS(id) != nullptr) forget_session();
  warn_of_generators();
}

}  // namespace velocity
