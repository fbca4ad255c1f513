// The server never leaves the C locale, so the names of days and months are English.
#include "core/http/date.h"

#include <array>

namespace velocity {
namespace {

constexpr const char* kPreferredFormat = "%a, %d %b %Y %H:%M:%S GMT";
constexpr std::array kFormats{kPreferredFormat, "%A, %d-%b-%y %H:%M:%S GMT",
                              "%a %b %d %H:%M:%S %Y"};

using DateText = std::array<char, 48>;

}  // namespace

std::string format_http_date(std::time_t time) {
  std::tm parts{};
  ::gmtime_r(&time, &parts);
  DateText text{};
  return {text.data(), std::strftime(text.data(), text.size(), kPreferredFormat, &parts)};
}

std::optional<std::time_t> parse_http_date(std::string_view text) {
  DateText terminated{};
  text.copy(terminated.data(), terminated.size() - 1);
  for (const char* format : kFormats) {
    std::tm parts{};
    const char* end = ::strptime(terminated.data(), format, &parts);
    if (end != nullptr && std::string_view{terminated.data(), end} == text) return ::timegm(&parts);
  }
  return std::nullopt;
}

}  // namespace velocity
