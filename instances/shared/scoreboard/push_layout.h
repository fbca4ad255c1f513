// What a process needs, besides the descriptors, to find the hubs' logs.
#pragma once

#include <cstdint>
#include <vector>

namespace velocity {

struct PushLayout {
  struct Log {
    std::size_t application;
    std::size_t block;
    std::size_t index;  // Within that.
  };

  std::uint64_t server = 0;
  std::vector<std::size_t> block_bytes;
  std::vector<Log> logs;
};

}  // namespace velocity
