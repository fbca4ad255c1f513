// How the supervisor hands a struct to another program. It is MessagePack rather than JSON text,
// because paths and variables need not be UTF-8.
#pragma once

#include <nlohmann/json.hpp>

#include "core/base/result.h"

namespace velocity {

template <class Struct>
std::string to_message_pack(const Struct& value) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(value), bytes);
  return bytes;
}

template <class Struct>
Result<Struct> from_message_pack(std::string_view bytes) {
  try {
    return nlohmann::json::from_msgpack(bytes).get<Struct>();
  } catch (const nlohmann::json::exception& error) {
    return fail("the configuration from velocity is not understood: {}", error.what());
  }
}

}  // namespace velocity
