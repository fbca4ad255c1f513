#include "php/sapi/request.h"

#include "core/http/authority.h"

namespace velocity {

std::string_view server_name(const ScriptRequest& message) {
  std::string_view name = host_of(message.host);
  if (name.ends_with('.')) name.remove_suffix(1);
  return name.empty() ? message.server_address : name;
}

std::string_view script_directory(const Request& request) {
  return request.script_path.substr(0, request.script_path.rfind('/') + 1);
}

char* terminated_copy(std::string_view path, PathBuffer& buffer) {
  buffer[path.copy(buffer.data(), buffer.size() - 1)] = '\0';
  return buffer.data();
}

}  // namespace velocity
