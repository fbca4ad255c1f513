#include "core/codec/forwarded.h"

#include <arpa/inet.h>

#include <cstring>

#include "core/http/authority.h"

namespace velocity {
namespace {

// Each proxy appends, to the last field or as a new one, so only the end can be believed.
class EntriesFromLast {
 public:
  EntriesFromLast(const RequestHead& head, std::string_view name)
      : fields_{head.fields}, name_{name} {}

  // Empty after the first.
  std::string_view next() {
    while (!rest_.empty() || take_field()) {
      const std::size_t start = rest_.rfind(',') + 1;
      const std::string_view entry = trim(rest_.substr(start));
      rest_ = rest_.substr(0, start == 0 ? 0 : start - 1);
      if (!entry.empty()) return entry;
    }
    return {};
  }

 private:
  bool take_field() {
    if (fields_.empty()) return false;
    if (equals_ignoring_case(fields_.back().name, name_)) rest_ = fields_.back().value;
    fields_ = fields_.first(fields_.size() - 1);
    return true;
  }

  std::span<const Field> fields_;
  std::string_view name_;
  std::string_view rest_;
};

std::optional<Forwarded> read_client(std::string_view entry) {
  if (const auto bare = parse_address(entry)) return Forwarded{spell_address(*bare)};
  std::string_view host = host_of(entry);
  const auto port = port_of(entry);
  if (!port && host.size() < entry.size()) return std::nullopt;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto address = parse_address(host);
  if (!address) return std::nullopt;
  return Forwarded{spell_address(*address), port.value_or(0)};
}

}  // namespace

std::string spell_address(const AddressBytes& bytes) {
  in6_addr address{};
  std::memcpy(&address, bytes.data(), bytes.size());
  std::array<char, INET6_ADDRSTRLEN> text{};
  return IN6_IS_ADDR_V4MAPPED(&address)
             ? ::inet_ntop(AF_INET, &address.s6_addr32[3], text.data(), text.size())
             : ::inet_ntop(AF_INET6, &address, text.data(), text.size());
}

Forwarded read_forwarded(const RequestHead& head, std::span<const AddressRange> trusted,
                         std::string_view header) {
  EntriesFromLast clients{head, header.empty() ? "X-Forwarded-For" : header};
  EntriesFromLast schemes{head, "X-Forwarded-Proto"};
  Forwarded found;
  std::string_view scheme = schemes.next();
  // As in nginx, an entry that is no address ends the search: nobody vouches for those before it.
  while (auto client = read_client(clients.next())) {
    // Where each proxy has added a scheme, the one that counts is that of the client's own hop.
    if (!found.address.empty()) {
      if (const std::string_view earlier = schemes.next(); !earlier.empty()) scheme = earlier;
    }
    found = std::move(*client);
    if (!any_contains(trusted, found.address)) break;
  }
  if (equals_ignoring_case(scheme, "https")) found.secure = true;
  if (equals_ignoring_case(scheme, "http")) found.secure = false;
  return found;
}

}  // namespace velocity
