#include "core/protocol/zygote_config.h"

#include "core/protocol/identity_json.h"
#include "core/protocol/message_pack.h"

namespace velocity {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WarmupConfig, script, preload, document_root, trusted_classes,
                                   data_files, as_user, timeout_seconds, notes, learned_classes,
                                   learned_patterns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ZygoteSite, preset, reads_htaccess)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ZygoteHost, names, site)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ZygoteConfig, supervisor, application, identity, shares_machine,
                                   debug, logs_json, root, named_root, ini_path, ini_values,
                                   ini_admin_values, environment, host_variables, sites, hosts,
                                   foreign_hosts, serves_unknown_hosts, memory_ceiling_mb,
                                   fork_per_request, keep_connections, keep_globals,
                                   stat_ttl_seconds, slow_log_seconds, cgi_binary, warmup,
                                   script_socket_address, has_cache, cgi_extension)

std::string encode_zygote_config(const ZygoteConfig& config) { return to_message_pack(config); }

Result<ZygoteConfig> decode_zygote_config(std::string_view bytes) {
  return from_message_pack<ZygoteConfig>(bytes);
}

}  // namespace velocity
