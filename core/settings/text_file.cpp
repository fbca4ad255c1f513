#include "core/settings/text_file.h"

#include "core/system/files.h"

namespace velocity::settings {

Result<std::string> read_text_file(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  Result<std::string> text = read_file(path);
  if (!text) return text;
  if (text->find('\0') != std::string::npos) {
    return fail("{} holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
  }
  if (text->starts_with(kByteOrderMark)) text->erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace velocity::settings
