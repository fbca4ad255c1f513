#include "core/settings/listen.h"

#include "core/base/text.h"
#include "core/http/authority.h"

namespace velocity::settings {
namespace {

struct AddressWithAnyPort {
  using Type = ListenEntry;

  static std::string allowed() { return "an address such as 0.0.0.0, ::, 10.0.0.1:81 or [::1]:81"; }
  static Result<Type> read(const Value& value, const std::string& base) {
    if (auto bare = IpAddress::read(value, base)) return ListenEntry{std::move(*bare)};
    const std::string_view text = trim(value.text);
    auto address = IpAddress::read(text_value(std::string{host_of(text)}), base);
    const std::optional<std::uint16_t> port = port_of(text);
    if (!address || !port) return refuse(value, allowed());
    return ListenEntry{std::move(*address), port};
  }
  static std::string show(const Type& entry) {
    if (!entry.port) return entry.address;
    return entry.address.find(':') == std::string::npos
               ? fmt::format("{}:{}", entry.address, *entry.port)
               : fmt::format("[{}]:{}", entry.address, *entry.port);
  }
};

constexpr ListOf<AddressWithAnyPort> kListenEntries{{}, ','};

}  // namespace

std::string ListenList::allowed() {
  return fmt::format("a list of up to {}, each {}", kEntriesMax, AddressWithAnyPort::allowed());
}

Result<ListenList::Type> ListenList::read(const Value& value, const std::string& base) {
  Result<Type> list = kListenEntries.read(value, base);
  if (list && list->size() > kEntriesMax) return refuse(value, allowed());
  return list;
}

std::string ListenList::show(const Type& list) { return ListOf<AddressWithAnyPort>::show(list); }

}  // namespace velocity::settings
