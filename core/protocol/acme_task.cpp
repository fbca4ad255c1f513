#include "core/protocol/acme_task.h"

#include "core/protocol/challenge_json.h"
#include "core/protocol/identity_json.h"
#include "core/protocol/message_pack.h"

namespace velocity {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AcmeTask, kind, identity, supervisor, directory, roots,
                                   certificate_id, name, email, account_key, signing_request,
                                   challenge)

std::string encode_acme_task(const AcmeTask& task) { return to_message_pack(task); }

Result<AcmeTask> decode_acme_task(std::string_view bytes) {
  return from_message_pack<AcmeTask>(bytes);
}

}  // namespace velocity
