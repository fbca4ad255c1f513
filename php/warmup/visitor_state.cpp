#include "php/warmup/visitor_state.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "php/warmup/php_extensions.h"

namespace velocity {
namespace {

bool sets_cookie() {
  for (const zend_llist_element* at = SG(sapi_headers).headers.head; at != nullptr; at = at->next) {
    const auto& header = *reinterpret_cast<const sapi_header_struct*>(at->data);
    if (starts_with_ignoring_case({header.header, header.header_len}, "Set-Cookie:")) return true;
  }
  return false;
}

// Its save handler stays, for the sessions that requests start.
void forget_session() {
  php_session_flush(0);
  zend_string_release(std::exchange(PS(id), nullptr));
  zval_ptr_dtor(&PS(http_session_vars));
  ZVAL_UNDEF(&PS(http_session_vars));
  zend_hash_str_del(&EG(symbol_table), ZEND_STRL("_SESSION"));
}

void warn_of_generators() {
  const zend_objects_store& store = EG(objects_store);
  for (std::uint32_t handle = 1; handle < store.top; ++handle) {
    const zend_object* object = store.object_buckets[handle];
    if (!IS_OBJ_VALID(object)) continue;
    const std::string_view name = view_of(object->ce->name);
    if (name.starts_with("Random\\Engine\\") && name != "Random\\Engine\\Secure") {
      return log::warning("the warm-up left a {}, which gives every request the same numbers",
                          name);
    }
  }
}

}  // namespace

void drop_visitor_state() {
  if (PS(id) != nullptr || sets_cookie()) {
    log::warning(
        "the warm-up {}: what it made for that visitor, such as a token, would be every visitor's",
        PS(id) != nullptr ? "started a session" : "set a cookie");
  }
  if (PS(id) != nullptr) forget_session();
  warn_of_generators();
}

}  // namespace velocity
