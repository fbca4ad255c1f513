#include "php/warmup/state/output_handlers.h"

#include <span>
#include <vector>

#include "core/base/log.h"
#include "php/zend/api.h"

namespace velocity {
namespace {

// Set once, in the zygote.
struct OutputHandlers {
  std::vector<php_output_handler*> stack;  // From the bottom.
  zval header_callback{};
} registered;

// The server has begun the warm-up with a plain buffer, and zlib starts its handler by itself.
bool is_the_scripts(const php_output_handler& handler) {
  const std::string_view name = view_of(handler.name);
  if (name == "default output handler") return handler.level > 0 || handler.size > 0;
  return name != "zlib output compression";
}

// An extension's, such as ob_gzhandler, is made anew: making it is what turns its feature on.
php_output_handler* renewed(php_output_handler* handler) {
  const std::string_view name = view_of(handler->name);
  const auto make = php_output_handler_alias(name.data(), name.size());
  return make == nullptr ? handler : make(name.data(), name.size(), handler->size, handler->flags);
}

}  // namespace

void suspend_output_handlers() {
  const std::span handlers{static_cast<php_output_handler**>(zend_stack_base(&OG(handlers))),
                           static_cast<std::size_t>(zend_stack_count(&OG(handlers)))};
  for (php_output_handler* handler : handlers) {
    if (!is_the_scripts(*handler)) {
      php_output_handler_free(&handler);
      continue;
    }
    handler->buffer.used = 0;
    handler->flags &= ~(PHP_OUTPUT_HANDLER_STARTED | PHP_OUTPUT_HANDLER_DISABLED);
    registered.stack.push_back(handler);
  }
  zend_stack_clean(&OG(handlers), nullptr, /*free_elements=*/true);
  OG(active) = nullptr;

  ZVAL_COPY_VALUE(&registered.header_callback, &SG(callback_func));
  ZVAL_UNDEF(&SG(callback_func));
  if (SG(headers_sent) != 0) {
    log::warning(
        "the warm-up closed its output buffer and printed, which has used up any "
        "header_register_callback()");
  }
}

void resume_output_handlers() {
  if (SG(server_context) == nullptr) return;
  for (php_output_handler* handler : registered.stack) php_output_handler_start(renewed(handler));
  ZVAL_COPY_VALUE(&SG(callback_func), &registered.header_callback);
}

}  // namespace velocity
