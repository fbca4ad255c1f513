// The addresses that the settings ask for. None of one kind overlaps another.
#pragma once

#include <string>
#include <vector>

#include "core/settings/server.h"

namespace velocity {

struct ListenAddress {
  std::string host;
  std::uint16_t port = 0;   // 0 picks a free one.
  bool reuse_port = false;  // Without it, a port that another server has is an error.
  bool ipv6_only = false;   // Without it, :: stands for all IPv4 addresses too.
  std::string path;         // Of a Unix socket, in place of the above.
  bool secure = false;
};

std::vector<ListenAddress> plain_addresses(const ListenSettings& settings);  // At least one.
std::vector<ListenAddress> secure_addresses(const ListenSettings& settings);
std::vector<ListenAddress> admin_addresses(const ListenSettings& settings);

}  // namespace velocity
