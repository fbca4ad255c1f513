#include "core/settings/text_file.h"

#include "core/base/text.h"
#include "core/system/files.h"

namespace velocity::settings {

Result<std::string> read_text_file(const std::string& path) {
  Result<std::string> text = read_file(path);
  if (!text) return text;
  if (text->find('\0') != std::string::npos) {
    return fail("{} holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
  }
  return std::string{without_byte_order_mark(*text)};
}

}  // namespace velocity::settings
