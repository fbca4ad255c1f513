// A frame that is made once, and shared by all the connections that it goes to.
#pragma once

#include <memory>
#include <string>

#include "instances/server/exchange/exchange.h"

namespace velocity::pusher {

using SharedFrame = std::shared_ptr<const FileContent>;

inline SharedFrame share_frame(std::string bytes) {
  auto frame = std::make_shared<FileContent>();
  frame->bytes = std::move(bytes);
  return frame;
}

}  // namespace velocity::pusher
