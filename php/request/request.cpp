#include "php/request/request.h"

namespace velocity {

std::string_view script_directory(const Request& request) {
  return request.script_path.substr(0, request.script_path.rfind('/') + 1);
}

char* terminated_copy(std::string_view path, PathBuffer& buffer) {
  buffer[path.copy(buffer.data(), buffer.size() - 1)] = '\0';
  return buffer.data();
}

}  // namespace velocity
