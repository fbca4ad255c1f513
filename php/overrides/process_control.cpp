#include "php/overrides/process_control.h"

#include <pthread.h>

#include "php/request/request.h"
#include "php/zend/intercept.h"

namespace velocity {
namespace {

void disown_response() {
  if (Request* request = current_request()) request->response.disown();
}

// Notes the state before its first change, so that only the requests that change it pay.
template <class State, std::unique_ptr<State> Request::*kNote>
void note_first(INTERNAL_FUNCTION_PARAMETERS) {
  Request* request = current_request();
  if (request != nullptr && !(request->*kNote)) request->*kNote = std::make_unique<State>();
  call_intercepted(execute_data, return_value);
}

}  // namespace

void contain_process_control() {
  ::pthread_atfork(nullptr, nullptr, disown_response);
  for (const char* name : {"pcntl_alarm", "pcntl_signal", "pcntl_sigprocmask"}) {
    intercept(name, note_first<SavedSignals, &Request::signals>);
  }
  for (const char* name :
       {"posix_set*", "posix_initgroups", "proc_nice", "pcntl_set*", "pcntl_unshare"}) {
    intercept(name, note_first<ProcessAttributes, &Request::attributes>);
  }
  zend_disable_functions("chroot");  // It could not be undone.
}

}  // namespace velocity
