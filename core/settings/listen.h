// The kind of value in Q.webserver.listen; kinds.h says what a kind is.
#pragma once

#include "core/settings/kinds.h"

namespace velocity::settings {

struct ListenList {
  using Type = std::vector<ListenEntry>;
  static constexpr std::size_t kEntriesMax = 32;
  std::string_view placeholder = "ADDRESS";

  static std::string allowed();
  static Result<Type> read(const Value& value, const std::string& base);
  static std::string show(const Type& list);
};

}  // namespace velocity::settings
