// The request that PHP is running. It lives on the worker's stack, and PHP's hooks reach it, and
// through it all of the worker's state, by SG(server_context).
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/protocol/worker_messages.h"
#include "php/process/process_attributes.h"
#include "php/process/signals.h"
#include "php/request/response.h"
#include "php/request/worker_state.h"
#include "php/zend/api.h"

namespace velocity {

using PathBuffer = std::array<char, MAXPATHLEN>;

// Each view is followed by a NUL.
struct Request {
  const ScriptRequest& message;
  Response& response;
  WorkerState& worker;
  int body_file = -1;
  std::string_view script_path;
  std::string_view query;
  std::string_view content_type = "";
  std::string_view cookie;  // The first field of `cookie_fields`.
  std::size_t cookie_fields = 0;
  std::uint64_t body_bytes_read = 0;
  bool continues_boot = false;                    // See warm_boot.h.
  zend_array* variables = nullptr;                // See variables.h.
  std::unique_ptr<SavedSignals> signals;          // Null unless the script changes them.
  std::unique_ptr<ProcessAttributes> attributes;  // Likewise.
  std::string retirement_reason;                  // Empty unless the worker is to retire.
  bool awaits_heap_count = false;           // Then the script's end is reported after the shutdown.
  bool may_write_files = false;             // See stat_cache.h.
  std::vector<std::string> notes;           // Encoded; see note_taking.h.
  Duration autoload_time{};                 // Of the classes among them.
  std::atomic<bool> has_timed_out = false;  // See timeout_handler.h.
};

// Null between requests and in the zygote.
inline Request* current_request() { return static_cast<Request*>(SG(server_context)); }

// With its last slash.
std::string_view script_directory(const Request& request);

char* terminated_copy(std::string_view path, PathBuffer& buffer);

}  // namespace velocity
