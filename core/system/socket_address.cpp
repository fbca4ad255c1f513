#include "core/system/socket_address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/un.h>

#include <array>

#include "core/base/text.h"

namespace velocity {

Result<std::vector<SocketAddress>> SocketAddress::look_up(const std::string& host,
                                                          std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found))
    return fail("{}", ::gai_strerror(error));
  std::vector<SocketAddress> addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    SocketAddress& address = addresses.emplace_back(SocketAddress{.size = each->ai_addrlen});
    std::memcpy(&address.storage, each->ai_addr, each->ai_addrlen);
  }
  ::freeaddrinfo(found);
  return addresses;
}

Result<SocketAddress> SocketAddress::resolve(const std::string& host, std::uint16_t port) {
  const auto found = look_up(std::string{trim(host, "[]")}, port);
  if (!found) return fail("the host \"{}\" is not an address: {}", host, found.error().message);
  return found->front();
}

Result<SocketAddress> SocketAddress::of_path(const std::string& path) {
  SocketAddress address{.size = sizeof(sockaddr_un)};
  auto& local = reinterpret_cast<sockaddr_un&>(address.storage);
  if (path.size() >= sizeof local.sun_path) {
    return fail("cannot listen on unix:{}: the path has {} bytes, and a socket's may have {}", path,
                path.size(), sizeof local.sun_path - 1);
  }
  local.sun_family = AF_UNIX;
  path.copy(local.sun_path, path.size());
  return address;
}

std::string SocketAddress::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const auto print = [&](int family, const void* bytes) {
    return ::inet_ntop(family, bytes, text.data(), text.size());
  };
  // The storage is zeroed and longer than any path, so the path is terminated.
  if (is_unix())
    return std::string{"unix:"} + reinterpret_cast<const sockaddr_un&>(storage).sun_path;
  if (storage.ss_family == AF_INET) {
    return print(AF_INET, &reinterpret_cast<const sockaddr_in&>(storage).sin_addr);
  }
  const in6_addr& address = reinterpret_cast<const sockaddr_in6&>(storage).sin6_addr;
  return IN6_IS_ADDR_V4MAPPED(&address) ? print(AF_INET, &address.s6_addr32[3])
                                        : print(AF_INET6, &address);
}

std::uint16_t SocketAddress::port() const {
  if (is_unix()) return 0;
  // The port lies at the same offset in both families.
  return ntohs(reinterpret_cast<const sockaddr_in&>(storage).sin_port);
}

std::string SocketAddress::authority() const {
  if (is_unix()) return host();
  return storage.ss_family == AF_INET6 ? fmt::format("[{}]:{}", host(), port())
                                       : fmt::format("{}:{}", host(), port());
}

}  // namespace velocity
