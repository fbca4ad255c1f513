#include "tls/errors.h"

#include <openssl/err.h>

namespace velocity::tls {

std::string take_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

}  // namespace velocity::tls
