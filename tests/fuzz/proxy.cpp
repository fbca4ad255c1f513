// The PROXY protocol. The input is the start of a connection.
#include <fmt/core.h>

#include "core/codec/proxy_header.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {

void fuzz_proxy(std::string_view input) {
  const auto whole = parse_proxy_header(input);
  if (whole && !*whole) REQUIRE(input.size() < kProxyHeaderBytesMax);

  // However little has arrived, the answer is to wait, or what it will be in the end.
  constexpr std::size_t kCutsMax = 300;
  for (std::size_t cut = 0; cut < std::min(input.size(), kCutsMax); ++cut) {
    const auto early = parse_proxy_header(std::string{input.substr(0, cut)});
    REQUIRE(early ? !*early || (whole && *early == *whole) : !whole);
  }
  if (!whole || !*whole) return;

  const ProxyHeader& header = **whole;
  REQUIRE(header.size <= std::min(input.size(), kProxyHeaderBytesMax));
  REQUIRE(parse_proxy_header(input.substr(0, header.size)).value() == header);
  REQUIRE(header.client.address.empty() == header.server.address.empty());
  if (header.client.address.empty()) return REQUIRE(!header.secure);

  const auto& [address, port] = header.client;
  const std::string line = fmt::format("PROXY TCP{0} {1} {1} {2} {2}\r\n",
                                       is_one_of(':', address) ? 6 : 4, address, port);
  REQUIRE(parse_proxy_header(line).value().value().client == header.client);
}

}  // namespace velocity::fuzz
