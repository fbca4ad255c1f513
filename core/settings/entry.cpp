#include "core/settings/entry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/settings/nearest.h"

namespace velocity::settings {

bool is_map(const Value& value) {
  return value.shape == Value::Shape::kMap ||
         (value.shape == Value::Shape::kList && value.items.empty());
}

Result<> read_keys(const Value& entry, const std::string& base, const std::vector<EntryKey>& keys) {
  std::vector<std::string> names(keys.size());
  std::ranges::transform(keys, names.begin(), &EntryKey::name);
  const std::string known = fmt::format("{}", fmt::join(names, ", "));
  if (!is_map(entry)) return refuse(entry, "a map with the keys " + known);

  std::set<std::string_view> given;
  for (const Value& item : entry.items) {
    const auto key = std::ranges::find_if(
        keys, [&](const EntryKey& each) { return equals_ignoring_case(each.name, item.name); });
    if (key == keys.end()) {
      return refuse(text_value(item.name), fmt::format("one of the keys {}; the nearest is {}",
                                                       known, nearest_name(item.name, names)));
    }
    if (item.shape == Value::Shape::kNull) continue;
    if (!given.insert(key->name).second) return fail("{}: set twice; keep one", key->name);
    if (auto assigned = key->assign(item, base); !assigned) {
      return fail("{}: {}", key->name, assigned.error().message);
    }
  }
  return {};
}

}  // namespace velocity::settings
