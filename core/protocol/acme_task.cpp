#include "core/protocol/acme_task.h"

#include <nlohmann/json.hpp>

#include "core/protocol/challenge_json.h"
#include "core/protocol/identity_json.h"

namespace velocity {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AcmeTask, kind, identity, supervisor, directory, roots,
                                   certificate_id, name, email, account_key, signing_request,
                                   challenge)

std::string encode_acme_task(const AcmeTask& task) {
  std::string bytes;
  nlohmann::json::to_msgpack(nlohmann::json(task), bytes);
  return bytes;
}

Result<AcmeTask> decode_acme_task(std::string_view bytes) {
  try {
    return nlohmann::json::from_msgpack(bytes).get<AcmeTask>();
  } catch (const nlohmann::json::exception& error) {
    return fail("the task from velocity is not understood: {}", error.what());
  }
}

}  // namespace velocity
