#include "php/sapi/process_control.h"

#include <pthread.h>

#include "php/sapi/request.h"

namespace velocity {
namespace {

void disown_response() {
  if (Request* request = current_request()) request->response.disown();
}

// Has the function save the signals first, so that only the requests that call it pay for their
// restoring. `Tag` gives each function a wrapper of its own.
template <class Tag>
void save_signals_before(std::string_view name) {
  auto* function = static_cast<zend_internal_function*>(
      zend_hash_str_find_ptr(CG(function_table), name.data(), name.size()));
  if (function == nullptr) return;
  static const zif_handler original = function->handler;
  function->handler = [](INTERNAL_FUNCTION_PARAMETERS) {
    Request* request = current_request();
    if (request != nullptr && !request->signals) {
      request->signals = std::make_unique<SavedSignals>();
    }
    original(execute_data, return_value);
  };
}

}  // namespace

void contain_process_control() {
  ::pthread_atfork(nullptr, nullptr, disown_response);
  save_signals_before<struct Alarm>("pcntl_alarm");
  save_signals_before<struct Signal>("pcntl_signal");
  save_signals_before<struct Mask>("pcntl_sigprocmask");
  zend_disable_functions("chroot");  // It could not be undone.
}

}  // namespace velocity
